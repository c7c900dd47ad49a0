// SPDX-License-Identifier: GPL-2.0
/* Calls that hold many ranges: the list, the tree, and the move between them. */
#include "lib/harness.h"

#define RANGES	10000
#define LEN	8
#define STRIDE	24
#define SPAN	(RANGES * STRIDE)

static void fill(uint64_t *words, uint64_t salt)
{
	for (size_t i = 0; i < SPAN / 8; i++)
		words[i] = (i + 1) * salt;
}

/*
 * Fetches RANGES ranges upwards or downwards, and after a change everything
 * from the first to the last. Returns how many words were not as promised.
 */
static long scatter_and_reread(struct __test_metadata *_metadata, bool loaded, bool descending)
{
	uint64_t *old = ff_map(SPAN), *new = ff_map(SPAN), *seen;
	char *buf = ff_map(SPAN);
	struct ffx_step *first, *again, *all;
	long wrong = 0;
	struct ffx fx;

	fill(old, 0x0101010101010101);
	fill(new, 0x0303030303030305);
	memcpy(buf, old, SPAN);
	ASSERT_EQ(0, ffx_open(&fx, 4 * SPAN));
	first = descending ? ffx_scatter(&fx, buf + SPAN - STRIDE, LEN, RANGES, -STRIDE) :
			     ffx_scatter(&fx, buf, LEN, RANGES, STRIDE);
	ffx_poke(&fx, buf, new, SPAN);
	again = ffx_scatter(&fx, buf, LEN, RANGES, STRIDE);
	all = ffx_add(&fx, FFX_COPY, buf, SPAN);
	ASSERT_EQ(0, ffx_run(&fx));
	ASSERT_EQ(RANGES, first->ret);
	ASSERT_EQ(RANGES, again->ret);
	ASSERT_EQ(0, all->ret);

	seen = (uint64_t *)ffx_data(&fx, again);
	for (size_t i = 0; i < RANGES; i++)
		wrong += seen[i] != (loaded ? old : new)[i * STRIDE / 8];
	seen = (uint64_t *)ffx_data(&fx, all);
	for (size_t i = 0; i < SPAN / 8; i++)
		wrong += seen[i] != (loaded && i % (STRIDE / 8) == 0 ? old : new)[i];
	ffx_close(&fx);
	return wrong;
}

FF_CONTROLLED_FIXTURE(scattered);

TEST_F(scattered, ten_thousand_ranges)
{
	for (int descending = 0; descending < 2; descending++) {
		long long before = variant->loaded ? ff_baseline("tree_conversions") : 0;

		EXPECT_EQ(0, scatter_and_reread(_metadata, variant->loaded, descending));
		if (variant->loaded)
			EXPECT_EQ(1, ff_stat("tree_conversions") - before);
	}
}

/* How many conversions one call makes that fetches @count ranges. */
static long long conversions(struct __test_metadata *_metadata, struct ffx *fx,
			     char *buf, size_t count, size_t stride)
{
	long long before = ff_baseline("tree_conversions");
	struct ffx_step *again;

	memset(buf, 'a', count * stride);
	ffx_reset(fx);
	ffx_scatter(fx, buf, LEN, count, stride);
	ffx_fill(fx, buf, 'b', count * stride);
	again = ffx_scatter(fx, buf, LEN, count, stride);
	ASSERT_EQ(0, ffx_run(fx));
	EXPECT_TRUE(ffx_saw(fx, again, 'a'));
	return ff_stat("tree_conversions") - before;
}

FF_FIXTURE(ranges);

TEST_F(ranges, threshold_moves_the_conversion)
{
	static const size_t thresholds[] = { 8, 63, 1000 };

	for (size_t i = 0; i < ARRAY_SIZE(thresholds); i++) {
		size_t threshold = thresholds[i];

		ASSERT_EQ(0, ff_set_num("tree_threshold", threshold));
		EXPECT_EQ(0, conversions(_metadata, &self->fx, self->buf, threshold, STRIDE))
			TH_LOG("at %zu ranges", threshold);
		EXPECT_EQ(1, conversions(_metadata, &self->fx, self->buf, threshold + 1, STRIDE))
			TH_LOG("past %zu ranges", threshold);
	}
}

TEST_F(ranges, adjacent_fetches_are_one_range)
{
	ASSERT_EQ(0, ff_set_num("tree_threshold", 8));
	EXPECT_EQ(0, conversions(_metadata, &self->fx, self->buf, 64, LEN));
}

TEST_F(ranges, replay_with_a_tree_from_the_start)
{
	ASSERT_EQ(0, ff_set_num("tree_threshold", 0));
	EXPECT_EQ(0, scatter_and_reread(_metadata, true, true));
}

TEST_F(ranges, replay_with_every_buffer_size)
{
	for (size_t size = 1024; size <= 65536; size *= 8) {
		ASSERT_EQ(0, ff_set_num("buffer_size", size));
		EXPECT_EQ(0, scatter_and_reread(_metadata, true, false))
			TH_LOG("buffer_size %zu", size);
	}
}

/* A thread that has a session would keep it if one of the new size could not be made. */
TEST_F(ranges, replay_in_a_first_session_of_every_buffer_size)
{
	for (int kib = 1; kib <= 64; kib *= 2) {
		char params[32];

		snprintf(params, sizeof(params), "buffer_size=%dK", kib);
		ASSERT_EQ(0, ff_reload(params));
		EXPECT_EQ(0, scatter_and_reread(_metadata, true, false))
			TH_LOG("%s", params);
	}
}

TEST_F(ranges, replay_after_a_second_insmod)
{
	EXPECT_EQ(0, scatter_and_reread(_metadata, true, false));
	ASSERT_EQ(0, ff_unload());
	EXPECT_FALSE(ff_loaded());
	EXPECT_EQ(0, scatter_and_reread(_metadata, false, false));
	ASSERT_EQ(0, ff_load(NULL));
	EXPECT_EQ(0, scatter_and_reread(_metadata, true, false));
}

/* The benchmarks rely on the bulk ioctl to fetch what it is told to. */
TEST_F(ranges, bulk_fetch_in_every_order)
{
	for (enum ffx_order order = FFX_ASCENDING; order <= FFX_RANDOM; order++) {
		struct ffx_bulk bulk = {
			.addr = (uintptr_t)self->buf,
			.stride = STRIDE,
			.len = LEN,
			.count = 2000,
			.order = order,
			.passes = 2,
		};
		long long repeats;

		ASSERT_EQ(0, ioctl(self->fx.fd, FFX_IOC_BULK_PLAN, &bulk));
		repeats = -ff_baseline("double_fetches");
		ASSERT_EQ(0, ioctl(self->fx.fd, FFX_IOC_BULK_RUN));
		repeats += ff_stat("double_fetches");
		EXPECT_EQ(bulk.count, repeats);
	}
}

TEST_HARNESS_MAIN
