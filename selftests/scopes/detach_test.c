// SPDX-License-Identifier: GPL-2.0
/*
 * The hooks change one at a time, under calls in flight. A provider that sees a
 * call's fetches must also hear that a pinned page is reused, or a scope is over.
 */
#include "lib/harness.h"

#define ROUNDS 3

FIXTURE(detach) {
	struct ffx fx;
};

FIXTURE_SETUP(detach)
{
	ASSERT_EQ(0, ff_unload());
	ASSERT_EQ(0, ffx_open(&self->fx, 0));
}

FF_UNLOADING_TEARDOWN(detach);

TEST_F(detach, events_outlast_fetches)
{
	/* A round in which the call never got a CPU shows nothing. */
	for (int rounds = 0; rounds < ROUNDS;) {
		struct ffx_heard heard = {};

		ASSERT_EQ(0, ioctl(self->fx.fd, FFX_IOC_COME_AND_GO, &heard));
		EXPECT_EQ(0, heard.lost_events);
		rounds += !!heard.fetches;
	}
	EXPECT_EQ(0, ioctl(self->fx.fd, FFX_IOC_KEY_COUNT, 0));
}

TEST_HARNESS_MAIN
