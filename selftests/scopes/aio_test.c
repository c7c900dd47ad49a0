// SPDX-License-Identifier: GPL-2.0
/* Each request of an io_submit() is protected by itself. */
#include <linux/aio_abi.h>
#include <sys/syscall.h>

#include "lib/harness.h"

#define LEN 16

static struct iocb request(int opcode, int fd, void *buf, size_t len, off_t offset)
{
	return (struct iocb){
		.aio_lio_opcode = opcode,
		.aio_fildes = fd,
		.aio_buf = (uintptr_t)buf,
		.aio_nbytes = len,
		.aio_offset = offset,
	};
}

/* Submits the requests in one system call. None is direct I/O, so they run in order. */
static void submit(struct __test_metadata *_metadata, struct iocb **list, int count)
{
	aio_context_t context = 0;
	struct io_event event;

	ASSERT_EQ(0, syscall(SYS_io_setup, count, &context));
	ASSERT_EQ(count, syscall(SYS_io_submit, context, count, list));
	while (count--) {
		ASSERT_EQ(1, syscall(SYS_io_getevents, context, 1, 1, &event, NULL));
		ASSERT_LT(0, event.res);
	}
}

FF_CONTROLLED_FIXTURE(aio);

TEST_F(aio, request_replays)
{
	struct ffx *fx = &self->fx;
	struct iocb run = request(IOCB_CMD_PWRITE, fx->fd, self->buf, 1, 0);
	struct ffx_step *second;

	memset(self->buf, 'a', LEN);
	ffx_add(fx, FFX_COPY, self->buf, LEN);
	ffx_fill(fx, self->buf, 'b', LEN);
	second = ffx_add(fx, FFX_COPY, self->buf, LEN);
	submit(_metadata, (struct iocb *[]){ &run }, 1);
	EXPECT_TRUE(ffx_saw(fx, second, variant->loaded ? 'a' : 'b'));
}

TEST_F(aio, write_refill_rewrite)
{
	int fd = memfd_create("file", 0);
	struct iocb first = request(IOCB_CMD_PWRITE, fd, self->buf, LEN, LEN);
	struct iocb refill = request(IOCB_CMD_PREAD, fd, self->buf, LEN, 0);
	struct iocb second = request(IOCB_CMD_PWRITE, fd, self->buf, LEN, 2 * LEN);
	char written[2 * LEN];

	ASSERT_EQ(LEN, write(fd, memset(self->buf, 'b', LEN), LEN));
	memset(self->buf, 'a', LEN);
	submit(_metadata, (struct iocb *[]){ &first, &refill, &second }, 3);
	ASSERT_EQ(2 * LEN, pread(fd, written, 2 * LEN, LEN));
	EXPECT_TRUE(ff_all(written, 'a', LEN));
	EXPECT_TRUE(ff_all(written + LEN, 'b', LEN));
}

/* The control blocks are io_submit()'s own arguments. A request does not clear its cache. */
TEST_F(aio, enclosing_call_keeps_its_cache)
{
	int fd = memfd_create("file", 0);
	struct iocb reused = request(IOCB_CMD_PWRITE, fd, "a", 1, 0);
	struct iocb changed = request(IOCB_CMD_PWRITE, fd, "b", 1, 1);
	struct iocb change = request(IOCB_CMD_PWRITE, self->fx.fd, self->buf, 1, 0);

	ffx_add(&self->fx, FFX_COPY, self->buf, LEN);
	ffx_poke(&self->fx, &reused, &changed, sizeof(reused));
	submit(_metadata, (struct iocb *[]){ &reused, &change, &reused }, 3);
	ASSERT_LT(0, pread(fd, self->buf, LEN, 0));
	EXPECT_STREQ(variant->loaded ? "a" : "ab", self->buf);
}

TEST_HARNESS_MAIN
