// SPDX-License-Identifier: GPL-2.0
/*
 * Random sequences of fetches with no writer, under random limits and memory
 * pressure, give the same bytes and results as without the module.
 *
 * FIRSTFETCH_FUZZ_SECONDS and FIRSTFETCH_FUZZ_SEED set the length and the seed.
 */
#include "lib/harness.h"
#include "lib/random.h"

FF_FIXTURE(differential);

TEST_F_TIMEOUT(differential, sequences, FUZZ_SECONDS + 4 * FF_PATIENCE)
{
	struct comparison seen = {};
	struct stage stage;

	stage_open(&stage);
	EXPECT_TRUE(compare_calls(&stage, &seen));
	stage_close(&stage);

	EXPECT_EQ(0, seen.refused);
	EXPECT_EQ(0, seen.changed);
	/* Every way of holding bytes was reached. */
	EXPECT_LT(0, seen.double_fetches);
	EXPECT_LT(seen.squeezed, seen.digests);
	EXPECT_LT(0, seen.squeezed);
	EXPECT_LT(0, seen.extents);
	EXPECT_LT(0, seen.pins);
	EXPECT_LT(0, seen.trees);
}

TEST_HARNESS_MAIN
