// SPDX-License-Identifier: GPL-2.0
/*
 * The differential test while the cache's allocations fail. A call gives what it
 * would without the module, or else comes up short and is counted as refused.
 */
#include <fcntl.h>

#include "lib/failing.h"
#include "lib/harness.h"
#include "lib/random.h"

static int make_it_fail;

static void starve(void)
{
	errno = -failing_caches("firstfetch_*", "1");
	if (errno)
		ff_die("cannot mark the slab caches");
}

static void fail_during_call(bool during)
{
	if (pwrite(make_it_fail, during ? "1" : "0", 1, 0) != 1)
		ff_die("cannot write to make-it-fail");
}

FIXTURE(starved) {};

FIXTURE_SETUP(starved)
{
	ASSERT_EQ(0, failing_set(FAILSLAB, "cache-filter", "Y"))
		TH_LOG("this test needs the debug kernel");
	/* A buffer that a call needs is asked for three times, and each try must fail. */
	ASSERT_EQ(0, failing_inject(FAILSLAB, "50"));
}

FIXTURE_TEARDOWN_PARENT(starved)
{
	EXPECT_EQ(0, failing_set(FAILSLAB, "probability", "0"));
	if (ff_loaded())
		EXPECT_EQ(0, failing_caches("firstfetch_*", "0"));
	EXPECT_EQ(0, ff_unload());
}

TEST_F_TIMEOUT(starved, sequences, FUZZ_SECONDS + 20 * FF_PATIENCE)
{
	struct comparison seen = { .starve = starve };
	struct stage stage;

	make_it_fail = open("/proc/thread-self/make-it-fail", O_WRONLY);
	ASSERT_LE(0, make_it_fail);
	stage_open(&stage);
	stage.during_call = fail_during_call;
	EXPECT_TRUE(compare_calls(&stage, &seen));
	stage_close(&stage);

	EXPECT_EQ(0, seen.changed);
	EXPECT_LT(0, seen.digests);
	EXPECT_LT(0, seen.starved);
	EXPECT_GT(seen.calls, seen.starved);
}

TEST_HARNESS_MAIN
