// SPDX-License-Identifier: GPL-2.0
/*
 * Writes that need a guest of their own, which "make test-small-guest" boots:
 * one with little memory, and a writable 9p directory in $FIRSTFETCH_9P_DIR.
 */
#include <sys/sysinfo.h>

#include "lib/bounded.h"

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

TEST_HARNESS_MAIN
