// SPDX-License-Identifier: GPL-2.0
/* Unloading under blocked calls leaks nothing. KASAN and lockdep watch meanwhile. */
#include "lib/harness.h"
#include "lib/memory.h"

#define KMEMLEAK "/sys/kernel/debug/kmemleak"
/* kmemleak reports no object younger than this, in seconds. */
#define KMEMLEAK_MIN_AGE 5

FF_FIXTURE(leak);

TEST_F_TIMEOUT(leak, none_after_200_unloads, 1500)
{
	char report[4 * FF_PAGE];

	ASSERT_EQ(0, access(KMEMLEAK, W_OK))
		TH_LOG("this test needs the debug kernel");
	EXPECT_LE(cycles_run(200).leaked, CYCLES_MAX_LEAKED);

	/* An object is reported once two scans have found it unchanged. */
	sleep(KMEMLEAK_MIN_AGE);
	ASSERT_EQ(0, ff_write_file(KMEMLEAK, "scan"));
	ASSERT_EQ(0, ff_write_file(KMEMLEAK, "scan"));
	EXPECT_EQ(0, ff_read_file(KMEMLEAK, report, sizeof(report)))
		TH_LOG("%s", report);
}

TEST_HARNESS_MAIN
