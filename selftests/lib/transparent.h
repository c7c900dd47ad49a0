/* SPDX-License-Identifier: GPL-2.0 */
/* The fixture of the tests that a large call, with no writer, cannot tell that the module is on. */
#ifndef FIRSTFETCH_SELFTESTS_TRANSPARENT_H
#define FIRSTFETCH_SELFTESTS_TRANSPARENT_H

#include "harness.h"
#include "memory.h"

/*
 * Sizes are multiples of the copy budget. FIRSTFETCH_FULL_SIZE=1 leaves
 * max_bytes at its default; otherwise everything is 64 times smaller.
 */
#define SCALE		(ff_env("FIRSTFETCH_FULL_SIZE", 0) ? 64 : 1)
#define MAX_BYTES	(SCALE * MIB)
#define COPY_BUDGET	(MAX_BYTES / 4)

#define SIZE_TEST(fixture, name) TEST_F_TIMEOUT(fixture, name, 5 * FF_PATIENCE)

/*
 * Each test runs without the module, then in each mode, with max_bytes set to
 * @max_bytes. It fails if a fetch was refused or taken for a change.
 */
#define FF_TRANSPARENT_FIXTURE(name, max_bytes)					\
	FIXTURE(name) {};							\
	FIXTURE_VARIANT(name) {							\
		const char *mode;						\
	};									\
	FIXTURE_VARIANT_ADD(name, without_module) { NULL };			\
	FIXTURE_VARIANT_ADD(name, enforce) { "enforce" };			\
	FIXTURE_VARIANT_ADD(name, detect) { "detect" };				\
	FIXTURE_SETUP(name)							\
	{									\
		ASSERT_EQ(0, variant->mode ? ff_reload(NULL) : ff_unload());	\
		if (variant->mode) {						\
			ASSERT_EQ(0, ff_set("mode", variant->mode));		\
			ASSERT_EQ(0, ff_set_num("max_bytes", max_bytes));	\
		}								\
	}									\
	FIXTURE_TEARDOWN_PARENT(name)						\
	{									\
		if (variant->mode) {						\
			EXPECT_EQ(0, ff_stat("refused"));			\
			EXPECT_EQ(0, ff_stat("changed"));			\
		}								\
		EXPECT_EQ(0, ff_unload());					\
	}									\
	struct ff_takes_a_semicolon

/* That the test did go past what is copied. */
#define EXPECT_DIGESTS()							\
	do {									\
		if (variant->mode && !strcmp(variant->mode, "enforce"))		\
			EXPECT_LT(0, ff_stat("digests"));			\
	} while (0)

#endif /* FIRSTFETCH_SELFTESTS_TRANSPARENT_H */
