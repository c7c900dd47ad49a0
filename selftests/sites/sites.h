/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of payload marks share. Sending payload twice is no double fetch. */
#ifndef FIRSTFETCH_SELFTESTS_SITES_H
#define FIRSTFETCH_SELFTESTS_SITES_H

#include <sched.h>

#include "lib/harness.h"

#define MUST(call) must(call, #call)

static inline void shell(const char *command)
{
	if (system(command))
		ff_die("%s", command);
}

/* A network and mounts that go when the test ends. */
static inline void isolate(void)
{
	MUST(unshare(CLONE_NEWNET | CLONE_NEWNS));
	shell("mount --make-rprivate / && ip link set lo up");
}

/* @call must return @expected, and fetch nothing twice but payload. */
#define EXPECT_PAYLOAD(expected, call)					\
	do {								\
		long long before = ff_baseline("double_fetches");	\
									\
		ASSERT_EQ(expected, call)				\
			TH_LOG("%s", strerror(errno));			\
		EXPECT_EQ(before, ff_stat("double_fetches"));		\
	} while (0)

#endif /* FIRSTFETCH_SELFTESTS_SITES_H */
