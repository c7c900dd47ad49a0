// SPDX-License-Identifier: GPL-2.0
/*
 * Some time after a probe is attached, Linux points a system call's tracepoint
 * straight at it. A module's probe must stay out of the call even then.
 */
#include <sys/syscall.h>

#include "lib/harness.h"

/* No event says that the switch has happened, so the test goes on for far longer than it takes. */
#define SECONDS 3

FF_CONTROLLED_FIXTURE(lone_probe);

TEST_F(lone_probe, never_fixes_bytes_for_the_call)
{
	struct ffx_step *look, *fetch;
	struct ffx monitor;

	ASSERT_EQ(0, ffx_open(&monitor, 0));
	ASSERT_EQ(0, ioctl(monitor.fd, FFX_IOC_MONITOR, &(struct ffx_attach){ FFX_AT_SYS_ENTER }));
	look = ffx_add(&monitor, FFX_COPY_INATOMIC, self->buf, 8);
	look->arg = SYS_ioctl;
	ffx_fill(&self->fx, self->buf, 'b', 8);
	fetch = ffx_add(&self->fx, FFX_COPY, self->buf, 8);
	for (double end = ff_now() + SECONDS; ff_now() < end; usleep(10000)) {
		memset(self->buf, 'a', 8);
		ASSERT_EQ(0, ffx_run(&self->fx));
		ASSERT_TRUE(ffx_saw(&monitor, look, 'a'));
		ASSERT_TRUE(ffx_saw(&self->fx, fetch, 'b'));
	}
}

TEST_HARNESS_MAIN
