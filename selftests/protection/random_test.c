// SPDX-License-Identifier: GPL-2.0
/*
 * Random sequences of fetches, under random limits, against a racing writer.
 *
 * FIRSTFETCH_FUZZ_SECONDS and FIRSTFETCH_FUZZ_SEED set the length and the seed.
 * The seed fixes the scripts and the limits; the timing of the race is free.
 */
#include "lib/harness.h"
#include "lib/random.h"

#define CALLS_PER_SETUP	32
#define MIN_CALLS	(10 * CALLS_PER_SETUP)

static unsigned long from_env(const char *name, unsigned long fallback)
{
	const char *text = getenv(name);
	unsigned long value;
	char *end;

	if (!text)
		return fallback;
	errno = 0;
	value = strtoul(text, &end, 10);
	if (!isdigit(*text) || *end || errno) {
		errno = EINVAL;
		ff_die("%s must be a whole number, not \"%s\"", name, text);
	}
	return value;
}

#define SECONDS	from_env("FIRSTFETCH_FUZZ_SECONDS", 5)
/* Within MIN_CALLS, this seed sends small payload over an extent, which few do. */
#define SEED	from_env("FIRSTFETCH_FUZZ_SEED", 265917815)

FF_CONTROLLED_FIXTURE(random);

/* The control ends at the first broken promise, which shows that the check can see one. */
TEST_F_TIMEOUT(random, sequences, SECONDS + 120)
{
	unsigned long calls = 0;
	uint64_t rng = SEED;
	double deadline;
	bool kept = true;
	struct ffx fx;

	ASSERT_EQ(0, ffx_open(&fx, MAX_STEPS * MAX_LEN));
	start_writer(&rng);
	deadline = ff_now() + SECONDS;
	while (kept && (calls < MIN_CALLS || ff_now() < deadline)) {
		if (calls++ % CALLS_PER_SETUP == 0) {
			choose_limits(&rng);
			make_holes(&rng);
		}
		make_script(&fx, &rng);
		ASSERT_EQ(0, ffx_run(&fx));
		kept = check_call(&fx, variant->loaded);
	}
	stop_writer();

	TH_LOG("seed %lu: %lu calls, %lu fetches, %lu bytes read again, %lu calls refused",
	       SEED, calls, totals.fetches, totals.rereads, totals.refusals);
	ASSERT_EQ(variant->loaded, kept);
	if (variant->loaded) {
		EXPECT_LT(0, ff_stat("changed"));
		EXPECT_LE(totals.refusals, ff_stat("refused"));
	}
}

TEST_HARNESS_MAIN
