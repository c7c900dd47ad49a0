// SPDX-License-Identifier: GPL-2.0
/* Linux 6.12 aborts a critical section on the way out of a system call, after its scope. */
#include <sys/prctl.h>

#include "lib/harness.h"
#include "scopes/critical_section.h"

FF_CONTROLLED_FIXTURE(rseq);

TEST_F(rseq, reads_the_present_descriptor)
{
	static char selector = SYSCALL_DISPATCH_FILTER_ALLOW;
	struct rseq_cs cs = {};

	ASSERT_NE(0, __rseq_size);
	enter_during_the_call(&self->fx, &cs);
	EXPECT_TRUE(run_in_critical_section(&self->fx, &cs));

	/* Again, by the way out that calls take under audit or a tracer. */
	ASSERT_EQ(0, prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0, 0, &selector));
	EXPECT_TRUE(run_in_critical_section(&self->fx, &cs));
}

TEST_HARNESS_MAIN
