// SPDX-License-Identifier: GPL-2.0
/* Reads that Linux 6.12 does not have, and that must stay out of a call's cache. */
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include "lib/harness.h"

#define CALLS		200
#define NR_FUTEX_WAKE	454
#define FUTEX_HAS_NODE	0x04
#define NO_NODE		UINT32_MAX
#define TRACING		"/sys/kernel/tracing/"
#define OPEN_EVENT	TRACING "events/syscalls/sys_enter_openat/enable"

FF_FIXTURE(new_reads);

TEST_F(new_reads, node_of_a_numa_futex)
{
	uint32_t *word = (uint32_t *)self->buf, *node = word + 1;
	long long fetches = -ff_baseline("fetches");

	for (int n = 0; n < CALLS; n++) {
		*node = NO_NODE;
		ASSERT_EQ(0, syscall(NR_FUTEX_WAKE, word, UINT32_MAX, 1,
				     FUTEX_32 | FUTEX_PRIVATE_FLAG | FUTEX_HAS_NODE));
		ASSERT_NE(NO_NODE, *node);
	}
	/* The division drops the few fetches of reading the counter. */
	EXPECT_EQ(0, (fetches + ff_stat("fetches")) / CALLS);
}

TEST_F(new_reads, arguments_of_a_system_call_event)
{
	long long twice;

	mount("none", TRACING, "tracefs", 0, NULL);
	twice = -ff_baseline("double_fetches");
	ASSERT_EQ(0, ff_write_file(OPEN_EVENT, "1"));
	for (int n = 0; n < CALLS; n++)
		EXPECT_EQ(-1, open("/no/such/file", O_RDONLY));
	ASSERT_EQ(0, ff_write_file(OPEN_EVENT, "0"));
	EXPECT_EQ(0, twice + ff_stat("double_fetches"));

	ASSERT_LT(0, ff_read_file(TRACING "trace", self->buf, FF_BUF_SIZE));
	EXPECT_NE(NULL, strstr(self->buf, "\"/no/such/file\""));
	EXPECT_EQ(0, ff_write_file(TRACING "trace", "\n"));
}

TEST_F(new_reads, dynptr_kfuncs_replay_only_for_tracers)
{
	struct ffx *fx = &self->fx;
	struct ffx_step *tracer, *kernel;

	for (int kfunc = 0; kfunc < FFX_NR_DYNPTR_KFUNCS; kfunc++) {
		ffx_reset(fx);
		tracer = ffx_add(fx, FFX_BPF_DYNPTR, self->buf, sizeof("aaaa"));
		tracer->arg = kfunc;
		ffx_fill(fx, self->buf, 'b', 4);
		kernel = ffx_add(fx, FFX_COPY, self->buf, 4);
		for (int on = 0; on <= 1; on++) {
			ASSERT_EQ(0, ff_set("tracers", on ? "on" : "off"));
			memcpy(self->buf, "aaaa", sizeof("aaaa"));
			ASSERT_EQ(0, ffx_run(fx));
			EXPECT_LE(0, tracer->ret);
			EXPECT_STREQ("aaaa", (char *)ffx_data(fx, tracer));
			EXPECT_TRUE(ffx_saw(fx, kernel, on ? 'a' : 'b'))
				TH_LOG("kfunc %d, tracers %d", kfunc, on);
		}
	}
}

TEST_HARNESS_MAIN
