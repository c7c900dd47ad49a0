// SPDX-License-Identifier: GPL-2.0
/* io_uring's socket commands, and its rings of provided buffers. */
#include <arpa/inet.h>
#include <liburing.h>
#include <unistd.h>

#include "traffic.h"

/* Debian 12's headers lack these. */
enum { COMMAND_INQ, COMMAND_OUTQ, COMMAND_GETSOCKOPT, COMMAND_SETSOCKOPT };
#define RING_IS_INCREMENTAL 2
#define BUFFER_HAS_MORE (1U << 4)

union buffer_registration {
	struct io_uring_buf_reg known;
	struct {
		uint64_t address;
		uint32_t entries;
		uint16_t group;
		uint16_t flags;
	};
};

#define MESSAGE_BYTES 64
#define MESSAGES_PER_BUFFER 4
#define BUFFERS 4

static int socket_command(struct io_uring *ring, int fd, int command, int *priority)
{
	struct io_uring_sqe *sqe = next_sqe(ring);

	sqe->opcode = IORING_OP_URING_CMD;
	sqe->fd = fd;
	sqe->cmd_op = command;
	if (priority) {
		/* Later headers name these level and optname, optlen, and optval. */
		sqe->addr = SOL_SOCKET | (uint64_t)SO_PRIORITY << 32;
		sqe->file_index = sizeof(*priority);
		sqe->addr3 = (uintptr_t)priority;
	}
	return must_uring(submit_and_wait(ring, NULL));
}

static int socket_to_itself(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	int fd;

	enter_own_network();
	fd = must(socket(AF_INET, SOCK_DGRAM, 0));
	must(bind(fd, (struct sockaddr *)&address, size));
	must(getsockname(fd, (struct sockaddr *)&address, &size));
	must(connect(fd, (struct sockaddr *)&address, size));
	return fd;
}

void uring_socket(void)
{
	char message[ROUNDS] = "";
	int fd = socket_to_itself();
	struct io_uring ring;

	must_uring(io_uring_queue_init(8, &ring, 0));
	for (int size = 1; size <= ROUNDS; size++) {
		int wanted = size % 7, priority = -1;

		must(write(fd, message, size));
		wait_readable(fd);
		expect(socket_command(&ring, fd, COMMAND_INQ, NULL) == size);
		expect(read(fd, message, sizeof(message)) == size);
		expect(socket_command(&ring, fd, COMMAND_OUTQ, NULL) == 0);
		socket_command(&ring, fd, COMMAND_SETSOCKOPT, &wanted);
		socket_command(&ring, fd, COMMAND_GETSOCKOPT, &priority);
		expect(priority == wanted);
	}
}

static void provide(struct io_uring_buf_ring *buffers, void *buffer, int id)
{
	io_uring_buf_ring_add(buffers, buffer, MESSAGES_PER_BUFFER * MESSAGE_BYTES, id,
			      io_uring_buf_ring_mask(BUFFERS), 0);
	io_uring_buf_ring_advance(buffers, 1);
}

void uring_buffers(void)
{
	static char memory[BUFFERS][MESSAGES_PER_BUFFER][MESSAGE_BYTES];
	struct io_uring_buf_ring *buffers = map_private(PAGE);
	union buffer_registration registration = {};
	struct io_uring ring;
	int pair[2];

	registration.address = (uintptr_t)buffers;
	registration.entries = BUFFERS;
	registration.flags = RING_IS_INCREMENTAL;
	must(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	must_uring(io_uring_queue_init(8, &ring, 0));
	must_uring(io_uring_register_buf_ring(&ring, &registration.known, 0));
	for (int id = 0; id < BUFFERS; id++)
		provide(buffers, memory[id], id);

	for (int round = 0; round < ROUNDS; round++) {
		int id = round / MESSAGES_PER_BUFFER % BUFFERS, part = round % MESSAGES_PER_BUFFER;
		struct io_uring_sqe *sqe = next_sqe(&ring);
		bool is_last = part == MESSAGES_PER_BUFFER - 1;
		char message[MESSAGE_BYTES];
		unsigned int flags;

		fill(message, sizeof(message), round);
		must(write(pair[0], message, sizeof(message)));
		io_uring_prep_recv(sqe, pair[1], NULL, 0, 0);
		sqe->flags = IOSQE_BUFFER_SELECT;
		sqe->buf_group = registration.group;
		expect(must_uring(submit_and_wait(&ring, &flags)) == MESSAGE_BYTES);
		expect(flags >> IORING_CQE_BUFFER_SHIFT == id);
		expect(!(flags & BUFFER_HAS_MORE) == is_last);
		expect(is_filled(memory[id][part], MESSAGE_BYTES, round));
		if (is_last)
			provide(buffers, memory[id], id);
	}
}
