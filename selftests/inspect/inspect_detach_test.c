// SPDX-License-Identifier: GPL-2.0
/*
 * A call that a supervisor has inspected keeps the accessors' hooks switched on
 * until it ends, even once the module has gone. It must then let go of them.
 */

#include "inspect/harness.h"

FIXTURE(detach) {
	struct ffx fx;
	char buf[TARGET_LEN];
};

FIXTURE_SETUP(detach)
{
	ASSERT_EQ(0, ffx_open(&self->fx, 0));
	ASSERT_EQ(0, ff_reload(NULL));
}

FF_UNLOADING_TEARDOWN(detach);

#define KEY_COUNT() ioctl(self->fx.fd, FFX_IOC_KEY_COUNT, 0)

TEST_F(detach, last_inspected_call_switches_the_hooks_off)
{
	struct target *allowed = START(), *denied = START(), *killed = START();

	ASSERT_EQ(TARGET_LEN, FETCH(allowed));
	ASSERT_EQ(TARGET_LEN, FETCH(denied));
	ASSERT_EQ(TARGET_LEN, FETCH(killed));
	ASSERT_EQ(0, ff_unload());

	/* One call ends with no module, one under the next module, and one after that. */
	EXPECT_EQ(EFAULT, target_finish(allowed));
	ASSERT_EQ(0, ff_load(NULL));
	ASSERT_EQ(0, target_answer(denied, EACCES));
	EXPECT_EQ(EACCES, ff_wait(denied->pid));
	ASSERT_EQ(0, ff_unload());
	EXPECT_LT(0, KEY_COUNT());
	ASSERT_EQ(0, kill(killed->pid, SIGKILL));
	EXPECT_EQ(128 + SIGKILL, ff_wait(killed->pid));
	EXPECT_EQ(0, KEY_COUNT());
}

TEST_HARNESS_MAIN
