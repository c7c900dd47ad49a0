// SPDX-License-Identifier: GPL-2.0
/*
 * Random sequences of fetches, under random limits and memory pressure, against
 * a racing writer.
 *
 * FIRSTFETCH_FUZZ_SECONDS and FIRSTFETCH_FUZZ_SEED set the length and the seed.
 * The seed fixes the scripts and the limits; the timing of the race is free.
 */
#include "lib/harness.h"
#include "lib/random.h"

#define CALLS_PER_SETUP	8
#define MIN_CALLS	(48 * CALLS_PER_SETUP)

FF_CONTROLLED_FIXTURE(random);

/* Whether every way of holding bytes has been reached, which takes some seeds longer. */
static bool reached_all(void)
{
	return totals.small_over_bulk && ff_stat("digests") && ff_stat("pins") &&
	       ff_stat("tree_conversions") && ff_stat("digests") < ff_stat("extents");
}

static bool is_over(unsigned long calls, double deadline)
{
	if (calls < MIN_CALLS || ff_now() < deadline)
		return false;
	return !ff_loaded() || reached_all() || ff_now() > deadline + 3 * FF_PATIENCE;
}

/* The control ends at the first broken promise, which shows that the check can see one. */
TEST_F_TIMEOUT(random, sequences, FUZZ_SECONDS + 4 * FF_PATIENCE)
{
	unsigned long calls = 0, seed = fuzz_seed();
	uint64_t rng = seed;
	struct stage stage;
	double deadline;
	bool kept = true;

	stage_open(&stage);
	start_writer();
	deadline = ff_now() + FUZZ_SECONDS;
	while (kept && !is_over(calls, deadline)) {
		if (calls++ % CALLS_PER_SETUP == 0) {
			choose_limits(&stage, &rng, RACY);
			make_holes(&rng);
		}
		make_script(&stage, &rng, RACY);
		stage_run(&stage);
		kept = check_call(&stage.fx, variant->loaded);
	}
	stop_writer();
	stage_close(&stage);

	TH_LOG("seed %lu: %lu calls, %lu fetches, %lu bytes read again, %lu calls refused",
	       seed, calls, totals.fetches, totals.rereads, totals.refusals);
	ASSERT_EQ(variant->loaded, kept);
	if (variant->loaded) {
		EXPECT_LT(0, ff_stat("changed"));
		EXPECT_LE(totals.refusals, ff_stat("refused"));
		/* Every way of holding bytes was reached. */
		EXPECT_LT(0, ff_stat("digests"));
		EXPECT_LT(ff_stat("digests"), ff_stat("extents"));
		EXPECT_LT(0, ff_stat("pins"));
		EXPECT_LT(0, ff_stat("tree_conversions"));
		EXPECT_LT(0, totals.small_over_bulk);
	}
}

TEST_HARNESS_MAIN
