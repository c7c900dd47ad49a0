/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of SECCOMP_IOCTL_NOTIF_FETCH share. */
#ifndef FIRSTFETCH_SELFTESTS_INSPECT_HARNESS_H
#define FIRSTFETCH_SELFTESTS_INSPECT_HARNESS_H

#include "lib/harness.h"
#include "target.h"

/* Gives each test a freshly loaded module, and self->buf to fetch into. */
#define TARGET_FIXTURE(name)						\
	FIXTURE(name) {							\
		char *buf;						\
	};								\
	FIXTURE_SETUP(name)						\
	{								\
		ASSERT_EQ(0, ff_reload(NULL));				\
		self->buf = ff_map(TARGET_MEMORY);			\
	}								\
	FF_UNLOADING_TEARDOWN(name);					\
	struct ff_takes_a_semicolon

#define START(...) target_start((struct target_options){ __VA_ARGS__ })

/* Fetches the bytes that the call is about to write. */
#define FETCH(t) target_fetch(t, (t)->memory, self->buf, TARGET_LEN, 0)

#endif /* FIRSTFETCH_SELFTESTS_INSPECT_HARNESS_H */
