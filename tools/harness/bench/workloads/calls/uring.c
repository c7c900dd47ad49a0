// SPDX-License-Identifier: GPL-2.0
/* io_uring_enter(), which submits a request for each part and waits for them all. */
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "calls.h"

static struct io_uring_params params;
static char *rings;
static int ring;
/* Requests that have been submitted and not reaped, and the result that each must have. */
static unsigned int in_flight;
static int result;

static unsigned int *field(unsigned int offset)
{
	return (unsigned int *)(rings + offset);
}

static void *map_ring(size_t length, off_t offset)
{
	void *start = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
			   ring, offset);

	check(start != MAP_FAILED);
	return start;
}

/* The queue is filled once, with the same requests over and over. */
static void open_ring(int opcode)
{
	struct io_uring_sqe *entries;

	check(batch * count <= MAX_IN_FLIGHT && MAX_IN_FLIGHT % count == 0);
	ring = syscall(SYS_io_uring_setup, MAX_IN_FLIGHT, &params);
	check(ring >= 0);
	check(params.features & IORING_FEAT_SINGLE_MMAP);
	rings = map_ring(params.sq_off.array + MAX_IN_FLIGHT * sizeof(int), IORING_OFF_SQ_RING);
	entries = map_ring(MAX_IN_FLIGHT * sizeof(*entries), IORING_OFF_SQES);
	result = opcode == IORING_OP_NOP ? 0 : size;

	for (size_t i = 0; i < MAX_IN_FLIGHT; i++) {
		struct io_uring_sqe *entry = &entries[i];
		const struct iovec *part = &parts[i % count];

		field(params.sq_off.array)[i] = i;
		*entry = (struct io_uring_sqe) { .opcode = opcode };
		if (opcode == IORING_OP_READV) {
			entry->fd = receiver;
			entry->addr = (uintptr_t)part;
			entry->len = 1;
		} else if (opcode != IORING_OP_NOP) {
			entry->fd = sender;
			entry->addr = (uintptr_t)part->iov_base;
			entry->len = size;
			entry->off = opcode == IORING_OP_WRITE ? i % count * size : 0;
		}
	}
}

static void enter(void)
{
	unsigned int *tail = field(params.sq_off.tail);

	__atomic_store_n(tail, *tail + count, __ATOMIC_RELEASE);
	in_flight += count;
	check(syscall(SYS_io_uring_enter, ring, count, in_flight, IORING_ENTER_GETEVENTS,
		      NULL, 0) == (long)count);
}

static void reap(void)
{
	const struct io_uring_cqe *completions = (void *)(rings + params.cq_off.cqes);
	unsigned int tail = __atomic_load_n(field(params.cq_off.tail), __ATOMIC_ACQUIRE);
	unsigned int head = *field(params.cq_off.head);

	check(tail - head == in_flight);
	for (; head != tail; head++)
		check(completions[head % params.cq_entries].res == result);
	__atomic_store_n(field(params.cq_off.head), head, __ATOMIC_RELEASE);
	in_flight = 0;
}

static void open_nops(void)
{
	open_ring(IORING_OP_NOP);
}

/* tmpfs cannot promise not to block, so a worker does these writes while the call waits. */
static void open_writes(void)
{
	open_file();
	open_ring(IORING_OP_WRITE);
}

static void verify_writes(void)
{
	reap();
	verify_file();
}

static void open_sends(void)
{
	open_unix_stream();
	open_ring(IORING_OP_SEND);
}

static void verify_sends(void)
{
	reap();
	drain_channel();
}

static void open_reads(void)
{
	open_pipe();
	open_ring(IORING_OP_READV);
}

static void verify_reads(void)
{
	reap();
	verify_parts();
}

const struct call uring_calls[] = {
	{ "uring-nop", open_nops, NULL, enter, reap },
	{ "uring-write", open_writes, NULL, enter, verify_writes },
	{ "uring-send", open_sends, NULL, enter, verify_sends },
	{ "uring-readv", open_reads, fill_channel, enter, verify_reads },
	{ },
};
