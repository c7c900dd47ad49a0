// SPDX-License-Identifier: GPL-2.0
/*
 * Under init_on_free, nothing that a call fetched outlives it, although a
 * thread keeps its buffers. "make test-init-on-free" boots such a kernel.
 */
#include <linux/aio_abi.h>
#include <sys/syscall.h>

#include "lib/harness.h"
#include "lib/watch.h"

FIXTURE(init_on_free) {
	struct watch watch;
};

FIXTURE_VARIANT(init_on_free) {
	const char *params;
};

FIXTURE_VARIANT_ADD(init_on_free, enforce) { "" };
FIXTURE_VARIANT_ADD(init_on_free, digests) { "max_bytes=256K" };
FIXTURE_VARIANT_ADD(init_on_free, detect) { "mode=detect" };

FIXTURE_SETUP(init_on_free)
{
	char command_line[FF_PAGE];

	ASSERT_LT(0, ff_read_file("/proc/cmdline", command_line, sizeof(command_line)));
	ASSERT_NE(NULL, strstr(command_line, "init_on_free=1"));
	watch_start(&self->watch, variant->params);
}

FF_UNLOADING_TEARDOWN(init_on_free);

/* The control: the search finds what a call in flight holds. */
TEST_F(init_on_free, held_until_the_call_ends)
{
	struct watch *watch = &self->watch;

	ffx_add(&watch->fx, FFX_COPY, watch->secret, 64);
	ffx_pause(&watch->fx);
	ffx_start(&watch->fx);
	ASSERT_EQ(0, ffx_await(&watch->fx));
	EXPECT_LT(0, watch_search(watch).found);
	ASSERT_EQ(0, ffx_go(&watch->fx));
	ASSERT_EQ(0, ffx_finish(&watch->fx));
	EXPECT_EQ(0, watch_search(watch).found);
}

TEST_F(init_on_free, call_leaves_nothing)
{
	static const struct {
		enum ffx_op op;
		size_t len;
	} reads[] = {
		{ FFX_GET, 8 }, { FFX_COPY, 8 }, { FFX_COPY, 64 }, { FFX_STRNCPY, 300 },
		{ FFX_STRNLEN, 300 }, { FFX_PAYLOAD, 64 }, { FFX_COPY, 3 * FF_PAGE },
		{ FFX_COPY, WATCH_SIZE / 2 },
	};
	struct watch *watch = &self->watch;

	for (size_t i = 0; i < ARRAY_SIZE(reads); i++) {
		ffx_reset(&watch->fx);
		/* A first fetch and a repeated one take different routes. */
		for (int times = 1; times <= 2; times++) {
			ffx_add(&watch->fx, reads[i].op, watch->secret, reads[i].len);
			ASSERT_EQ(0, ffx_run(&watch->fx));
			EXPECT_EQ(0, watch_search(watch).found)
				TH_LOG("%d x %s of %zu bytes", times, ffx_op_name(reads[i].op),
				       reads[i].len);
		}
	}
}

TEST_F(init_on_free, request_leaves_nothing)
{
	struct watch *watch = &self->watch;
	struct iocb run = {
		.aio_lio_opcode = IOCB_CMD_PWRITE,
		.aio_fildes = watch->fx.fd,
		.aio_buf = (uintptr_t)"",
		.aio_nbytes = 1,
	};
	struct ffx_step *copy = ffx_add(&watch->fx, FFX_COPY, watch->secret, 64);
	aio_context_t context = 0;

	ASSERT_EQ(0, syscall(SYS_io_setup, 1, &context));
	ASSERT_EQ(1, syscall(SYS_io_submit, context, 1, (struct iocb *[]){ &run }));
	EXPECT_EQ(0, watch_search(watch).found);
	EXPECT_EQ(64, copy->got);
}

TEST_HARNESS_MAIN
