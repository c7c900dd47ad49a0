// SPDX-License-Identifier: GPL-2.0
/* The tracepoint, from tracefs and from perf. */
#include <linux/aio_abi.h>
#include <linux/perf_event.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/controls.h"
#include "lib/harness.h"

#define INSTANCE	"/sys/kernel/tracing/instances/firstfetch_test"
#define EVENT		INSTANCE "/events/firstfetch/double_fetch"
#define SITE(name)	name "\\+0x[0-9a-f]+/0x[0-9a-f]+ \\[firstfetch_fixture\\]"

FIXTURE(trace) {
	struct ffx fx;
	char text[4 * FF_PAGE];
};

/* The default knobs: only the tracepoint asks for call sites. */
FIXTURE_SETUP(trace)
{
	ff_freeze_bystanders();
	ff_mount_debug();
	ASSERT_EQ(0, ffx_open(&self->fx, 0));
	ASSERT_EQ(0, ff_reload(NULL));
	ASSERT_EQ(0, mkdir(INSTANCE, 0700));
}

FIXTURE_TEARDOWN_PARENT(trace)
{
	EXPECT_EQ(0, rmdir(INSTANCE));
	EXPECT_EQ(0, ff_unload());
}

TEST_F(trace, one_event_for_each_double_fetch)
{
	struct ffx_dedupe *request = ff_map(FF_PAGE);

	ffx_shape_init(FFX_SHAPE_DEDUPE, request);
	ASSERT_EQ(0, ff_write_file(EVENT "/enable", "1"));
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(FFX_SAME, ioctl(self->fx.fd, FFX_IOC_SHAPE(FFX_SHAPE_DEDUPE), request));
	ASSERT_EQ(FFX_SAME, ffx_shape_race(&self->fx, FFX_SHAPE_FIB));
	ASSERT_EQ(0, ff_write_file(EVENT "/enable", "0"));
	ASSERT_EQ(FFX_SAME, ffx_shape_calm(&self->fx, FFX_SHAPE_FIB));

	ASSERT_LT(0, ff_read_file(INSTANCE "/trace", self->text, sizeof(self->text)));
	EXPECT_EQ(4, ff_count(self->text, "double_fetch: "));
	EXPECT_TRUE(ff_matches(self->text, ": syscall=" FF_CALL(ioctl) " addr=%p len=2 changed=0 first="
			       SITE("ffx_dedupe_check") " second=" SITE("ffx_dedupe_use") "$",
			       &request->count))
		TH_LOG("%s", self->text);
	EXPECT_TRUE(ff_matches(self->text, " len=4 changed=1 first=" SITE("ffx_fib_check")));
}

TEST_F(trace, a_request_is_not_its_system_call)
{
	struct iocb iocb = { .aio_lio_opcode = IOCB_CMD_PWRITE, .aio_fildes = self->fx.fd };
	struct iocb *list = &iocb;
	aio_context_t aio = 0;
	char buf[8];

	ffx_add_race(&self->fx, buf);
	iocb.aio_buf = (uintptr_t)buf;
	iocb.aio_nbytes = 1;
	ASSERT_EQ(0, ff_write_file(EVENT "/enable", "1"));
	ASSERT_EQ(0, syscall(SYS_io_setup, 1, &aio));
	ASSERT_EQ(1, syscall(SYS_io_submit, aio, 1, &list));

	ASSERT_LT(0, ff_read_file(INSTANCE "/trace", self->text, sizeof(self->text)));
	EXPECT_TRUE(ff_matches(self->text, ": syscall=request addr=%p len=8 changed=1 ", buf))
		TH_LOG("%s", self->text);
}

TEST_F(trace, perf_counts_and_filters)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT, .size = sizeof(attr) };
	struct ff_pair pair;
	uint64_t count;
	int fds[2];

	ASSERT_LT(0, ff_read_file(EVENT "/id", self->text, sizeof(self->text)));
	attr.config = atoi(self->text);
	for (int i = 0; i < 2; i++) {
		fds[i] = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
		ASSERT_LE(0, fds[i]);
	}
	ASSERT_EQ(0, ioctl(fds[1], PERF_EVENT_IOC_SET_FILTER, "changed == 1"));
	/* Opening an event and setting its filter have double fetches of their own. */
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(0, ioctl(fds[i], PERF_EVENT_IOC_RESET, 0));

	ASSERT_EQ(FFX_SAME, ffx_shape_calm(&self->fx, FFX_SHAPE_FIB));
	ASSERT_EQ(FFX_SAME, ffx_shape_calm(&self->fx, FFX_SHAPE_FIB));
	ASSERT_EQ(FFX_SAME, ffx_shape_race(&self->fx, FFX_SHAPE_FIB));

	ASSERT_EQ(sizeof(count), read(fds[0], &count, sizeof(count)));
	EXPECT_EQ(3, count);
	ASSERT_EQ(sizeof(count), read(fds[1], &count, sizeof(count)));
	EXPECT_EQ(1, count);
	EXPECT_TRUE(ff_find_pair(&pair, FF_CALL(ioctl), "ffx_fib_check", "ffx_fib_use"));
}

TEST_F(trace, sites_are_recorded_only_on_demand)
{
	struct ff_pair pair;

	ASSERT_EQ(0, ff_write_file(EVENT "/enable", "1"));
	ASSERT_EQ(0, ff_write_file(EVENT "/enable", "0"));
	ASSERT_EQ(FFX_SAME, ffx_shape_race(&self->fx, FFX_SHAPE_FIB));
	EXPECT_EQ(1, ff_stat("changed"));
	EXPECT_FALSE(ff_find_pair(&pair, FF_CALL(ioctl), ".*", ".*"));
}

TEST_HARNESS_MAIN
