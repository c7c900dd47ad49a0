// SPDX-License-Identifier: GPL-2.0
/* Linux 7.3 looks at rseq_cs after a system call only to debug, and does so within the scope. */
#include <signal.h>

#include "lib/controls.h"
#include "lib/harness.h"
#include "scopes/critical_section.h"

#define DEBUGGING "/sys/kernel/debug/rseq/debug"

FF_CONTROLLED_FIXTURE(rseq);

TEST_F(rseq, check_reads_the_present_descriptor)
{
	struct rseq_cs cs = {};
	pid_t child;

	ASSERT_NE(0, __rseq_size);
	ff_mount_debug();
	enter_during_the_call(&self->fx, &cs);
	for (int on = 1; on >= 0; on--) {
		ASSERT_EQ(0, ff_write_file(DEBUGGING, on ? "1" : "0"));
		child = fork();
		if (!child) {
			run_in_critical_section(&self->fx, &cs);
			_exit(0);
		}
		EXPECT_EQ(on ? 128 + SIGSEGV : 0, ff_wait(child));
	}
}

TEST_HARNESS_MAIN
