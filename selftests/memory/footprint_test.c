// SPDX-License-Identifier: GPL-2.0
/* What a call holds, metadata included, at ten times the copy budget. */
#include "lib/transparent.h"

#define SIZE	(10 * COPY_BUDGET)
/* The thread's first buffers, and the last few pages, which are kept to be replayed. */
#define FIXED_COST (48 * KIB)
/* Slabs that are partly used, and what the kernel allocates for a thread. */
#define SLACK	(512 * KIB)

FF_FIXTURE(footprint);

static long long kernel_memory(void)
{
	return machine_memory("SUnreclaim:") + machine_memory("VmallocUsed:");
}

/*
 * Runs the script, and measures at its end. Past the copy budget, the call may
 * hold one byte for each @ratio bytes of SIZE. The kernel's own books must agree.
 */
static void expect_footprint(struct __test_metadata *_metadata, struct ffx *fx, int ratio)
{
	long long held, used;

	ASSERT_EQ(0, ff_set_num("max_bytes", MAX_BYTES));
	ffx_pause(fx);
	held = -meter_floor();
	used = -kernel_memory();
	ffx_start(fx);
	ASSERT_EQ(0, ffx_await(fx));
	held += ff_stat("bytes_held");
	used += kernel_memory();
	ASSERT_EQ(0, ffx_go(fx));
	ASSERT_EQ(0, ffx_finish(fx));

	TH_LOG("over %ld KiB it held %lld KiB, and the kernel grew by %lld KiB",
	       SIZE / KIB, held / KIB, used / KIB);
	EXPECT_EQ(0, ff_stat("refused"));
	EXPECT_GE(COPY_BUDGET + SIZE / ratio + FIXED_COST, held);
	EXPECT_GE(held + held / 8 + SLACK, used);
	EXPECT_LT(0, ff_stat("digests"));
}

SIZE_TEST(footprint, one_range)
{
	struct ffx_step *step = ffx_ballast(&self->fx, SIZE);

	expect_footprint(_metadata, &self->fx, 48);
	EXPECT_EQ(1, step->ret);
}

SIZE_TEST(footprint, interleaved_arrays)
{
	const size_t len = 32, count = SIZE / FFX_LANES / len;
	struct ffx_step *step;
	struct ffx fx;

	ASSERT_EQ(0, ffx_open(&fx, SIZE));
	step = ffx_interleave(&fx, pattern_map(SIZE), len, count, count * len);
	expect_footprint(_metadata, &fx, 48);
	EXPECT_EQ(count, step->ret);
}

static void expect_strided(struct __test_metadata *_metadata, size_t len, long stride, int ratio)
{
	const size_t count = SIZE / labs(stride);
	struct ffx_step *step;
	struct ffx fx;

	ASSERT_EQ(0, ffx_open(&fx, SIZE));
	step = ffx_scatter(&fx, pattern_map(SIZE) + (stride < 0 ? SIZE - len : 0), len, count, stride);
	expect_footprint(_metadata, &fx, ratio);
	EXPECT_EQ(count, step->ret);
}

SIZE_TEST(footprint, descending)
{
	expect_strided(_metadata, 64, -64, 48);
}

/* It takes a bit for each byte to say which were fetched. */
SIZE_TEST(footprint, with_gaps)
{
	expect_strided(_metadata, 8, 64, 6);
}

TEST_HARNESS_MAIN
