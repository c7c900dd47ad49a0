// SPDX-License-Identifier: GPL-2.0
/*
 * Tests that need a guest of their own, which "make test-small-guest" boots:
 * one with little memory, and a writable 9p directory in $FIRSTFETCH_9P_DIR.
 */
#include <sys/sysinfo.h>

#include "lib/bounded.h"
#include "lib/transparent.h"

#define LARGER_THAN_RAM (256 * MIB)

FF_FIXTURE(small_guest);

static void expect_write_larger_than_ram(struct __test_metadata *_metadata, enum sink_kind kind)
{
	struct sysinfo info;

	ASSERT_EQ(0, sysinfo(&info));
	ASSERT_GT(LARGER_THAN_RAM, info.totalram * info.mem_unit);
	expect_bounded_write(_metadata, kind, LARGER_THAN_RAM, 1);
}

TEST_F_TIMEOUT(small_guest, pipe, 120)
{
	expect_write_larger_than_ram(_metadata, SINK_PIPE);
}

TEST_F_TIMEOUT(small_guest, unix_socket, 120)
{
	expect_write_larger_than_ram(_metadata, SINK_UNIX);
}

TEST_F_TIMEOUT(small_guest, tcp, 120)
{
	expect_write_larger_than_ram(_metadata, SINK_TCP);
}

TEST_F_TIMEOUT(small_guest, file_on_9p, 120)
{
	expect_bounded_write(_metadata, SINK_9P, 32 * MIB, 1);
}

#define THREADS		200
#define CALL_SIZE	(2 * MIB)

FF_TRANSPARENT_FIXTURE(crowd, 64 * MIB);

/* Together they have fetched more than there is RAM. The program then takes half of it. */
SIZE_TEST(crowd, of_threads_blocked_in_large_calls)
{
	long long room = machine_memory("MemAvailable:") / 2, held = 0;
	static struct ffx_step *first[THREADS], *again[THREADS];
	static struct ffx calls[THREADS];

	ASSERT_GT(THREADS * CALL_SIZE, machine_memory("MemTotal:"));
	for (int i = 0; i < THREADS; i++) {
		ASSERT_EQ(0, ffx_open(&calls[i], FF_PAGE));
		first[i] = ffx_ballast(&calls[i], CALL_SIZE);
		ffx_pause(&calls[i]);
		again[i] = ffx_ballast(&calls[i], CALL_SIZE / 8);
		ffx_start(&calls[i]);
	}
	for (int i = 0; i < THREADS; i++)
		ASSERT_EQ(0, ffx_await(&calls[i]));
	if (variant->mode)
		held = ff_stat("bytes_held");
	TH_LOG("%d calls hold %lld KiB; taking %lld KiB", THREADS, held / KIB, room / KIB);
	/* The OOM killer, if it comes, takes this test and nothing else. */
	ASSERT_EQ(0, ff_write_file("/proc/self/oom_score_adj", "1000"));
	ASSERT_EQ(0, madvise(ff_map(room), room, MADV_POPULATE_WRITE));

	for (int i = 0; i < THREADS; i++) {
		ASSERT_EQ(0, ffx_go(&calls[i]));
		ASSERT_EQ(0, ffx_finish(&calls[i]));
		ASSERT_EQ(1, first[i]->ret);
		ASSERT_EQ(1, again[i]->ret);
	}
	EXPECT_DIGESTS();
}

TEST_HARNESS_MAIN
