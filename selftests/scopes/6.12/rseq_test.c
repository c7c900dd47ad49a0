// SPDX-License-Identifier: GPL-2.0
/* Linux 6.12 aborts a critical section on the way out of a system call, after its scope. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "lib/harness.h"
#include "scopes/critical_section.h"

FF_CONTROLLED_FIXTURE(rseq);

/* Makes every call take the way out that it would under audit or a tracer. */
static int take_the_slow_way(void)
{
#ifdef __x86_64__
	static char selector = SYSCALL_DISPATCH_FILTER_ALLOW;

	return prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0, 0, &selector);
#else
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 1, &allow });
#endif
}

TEST_F(rseq, reads_the_present_descriptor)
{
	struct rseq_cs cs = {};

	ASSERT_NE(0, __rseq_size);
	enter_during_the_call(&self->fx, &cs);
	EXPECT_TRUE(run_in_critical_section(&self->fx, &cs));

	ASSERT_EQ(0, take_the_slow_way());
	EXPECT_TRUE(run_in_critical_section(&self->fx, &cs));
}

TEST_HARNESS_MAIN
