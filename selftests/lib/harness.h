/* SPDX-License-Identifier: GPL-2.0 */
/* kselftest_harness.h, the helpers, and the fixtures that most tests want. */
#ifndef FIRSTFETCH_SELFTESTS_HARNESS_H
#define FIRSTFETCH_SELFTESTS_HARNESS_H

#include <kselftest_harness.h>

#include "lib.h"

/* Long enough for a wait to give up first, and say what it waited for. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT (2 * FF_PATIENCE)

#define FF_BUF_SIZE (16 * FF_PAGE)

/* Returns @ret, or ends the test if that is negative. */
static inline int must(int ret, const char *what)
{
	if (ret < 0)
		ff_die("%s", what);
	return ret;
}

/* In the parent, so that the module goes even if the test has died. */
#define FF_UNLOADING_TEARDOWN(name)					\
	FIXTURE_TEARDOWN_PARENT(name)					\
	{								\
		EXPECT_EQ(0, ff_unload());				\
	}								\
	struct ff_takes_a_semicolon

/*
 * Gives each TEST_F(name, ...) a freshly loaded module, an open fixture in
 * self->fx and FF_BUF_SIZE zeroed bytes at self->buf.
 */
#define FF_FIXTURE(name)						\
	FIXTURE(name) {							\
		struct ffx fx;						\
		char *buf;						\
	};								\
	FIXTURE_VARIANT(name) {						\
		bool loaded;						\
	};								\
	FIXTURE_SETUP(name)						\
	{								\
		bool load = !variant || variant->loaded;		\
									\
		ASSERT_EQ(0, load ? ff_reload(NULL) : ff_unload());	\
		ASSERT_EQ(0, ffx_open(&self->fx, 0));			\
		self->buf = ff_map(FF_BUF_SIZE);			\
	}								\
	FF_UNLOADING_TEARDOWN(name);					\
	struct ff_takes_a_semicolon

/*
 * The same, but each test runs twice: as a control without the module, then
 * with it. variant->loaded tells which.
 */
#define FF_CONTROLLED_FIXTURE(name)					\
	FF_FIXTURE(name);						\
	FIXTURE_VARIANT_ADD(name, without_module) { .loaded = false };	\
	FIXTURE_VARIANT_ADD(name, with_module) { .loaded = true };	\
	struct ff_takes_a_semicolon

#endif /* FIRSTFETCH_SELFTESTS_HARNESS_H */
