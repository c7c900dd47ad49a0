// SPDX-License-Identifier: GPL-2.0
/* io_submit() of a request for each part. On tmpfs the call also carries them out. */
#include <linux/aio_abi.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "calls.h"

static aio_context_t context;
static struct iocb requests[MAX_IN_FLIGHT], *pointers[MAX_IN_FLIGHT];

static void open_aio(int opcode)
{
	check(batch * count <= MAX_IN_FLIGHT);
	open_file();
	check(!syscall(SYS_io_setup, MAX_IN_FLIGHT, &context));
	for (size_t i = 0; i < count; i++) {
		requests[i] = (struct iocb) {
			.aio_lio_opcode = opcode,
			.aio_fildes = sender,
			.aio_buf = (uintptr_t)parts[i].iov_base,
			.aio_nbytes = size,
			.aio_offset = i * size,
		};
		pointers[i] = &requests[i];
	}
}

static void open_writes(void)
{
	open_aio(IOCB_CMD_PWRITE);
}

static void open_reads(void)
{
	open_aio(IOCB_CMD_PREAD);
	fill_file();
}

static void submit(void)
{
	check(syscall(SYS_io_submit, context, count, pointers) == (long)count);
}

static void reap(void)
{
	struct io_event events[MAX_IN_FLIGHT];
	long wanted = batch * count;

	check(syscall(SYS_io_getevents, context, wanted, wanted, events, NULL) == wanted);
	for (long i = 0; i < wanted; i++)
		check(events[i].res == (long)size);
}

static void verify_writes(void)
{
	reap();
	verify_file();
}

static void verify_reads(void)
{
	reap();
	verify_parts();
}

const struct call aio_calls[] = {
	{ "aio-write", open_writes, NULL, submit, verify_writes },
	{ "aio-read", open_reads, NULL, submit, verify_reads },
	{ },
};
