// SPDX-License-Identifier: GPL-2.0
/*
 * Some io_uring requests loop, and post a completion for each turn. Once a
 * buffer has completed its owner may refill it and provide it again, while the
 * request is still running.
 */
#include <liburing.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "lib/harness.h"

/* From Linux 6.10 and 6.7, and so missing from older headers. */
#define RECVSEND_BUNDLE		(1U << 4)
#define OP_READ_MULTISHOT	49

#define NR_BUFFERS	3
#define MAX_LEN		(2 * FF_PAGE)

/* A ring that provides a buffer, then one that stalls, and then the first again. */
struct rig {
	struct io_uring ring;
	struct ff_stall stall;
	pthread_t submitter;
	int sockets[2];
	char *reused;
};

static void rig_open(struct rig *rig, int type, unsigned int setup_flags, size_t len)
{
	struct io_uring_params params = { .flags = setup_flags, .sq_thread_idle = 1 };
	struct io_uring_buf_ring *buffers = ff_map(FF_PAGE);
	struct io_uring_buf_reg group = { .ring_addr = (uintptr_t)buffers, .ring_entries = 4 };

	rig->reused = memset(ff_map(MAX_LEN), 'a', MAX_LEN);
	if (socketpair(AF_UNIX, type, 0, rig->sockets))
		ff_die("socketpair");
	errno = -(ff_stall_init(&rig->stall, ff_map(MAX_LEN), MAX_LEN) ?:
		  io_uring_queue_init_params(8, &rig->ring, &params) ?:
		  io_uring_register_buf_ring(&rig->ring, &group, 0));
	if (errno)
		ff_die("cannot set up a ring with buffers");
	for (int id = 0; id < NR_BUFFERS; id++)
		io_uring_buf_ring_add(buffers, id == 1 ? rig->stall.addr : rig->reused, len, id,
				      io_uring_buf_ring_mask(group.ring_entries), id);
	io_uring_buf_ring_advance(buffers, NR_BUFFERS);
}

static struct io_uring_sqe *rig_add(struct rig *rig, int opcode, unsigned int op_flags, size_t len)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(&rig->ring);

	io_uring_prep_rw(opcode, sqe, rig->sockets[0], NULL, len, 0);
	sqe->flags = IOSQE_BUFFER_SELECT;
	sqe->ioprio = op_flags;
	return sqe;
}

/* Runs the request to its last completion. Returns how many bytes it moved. */
static void *run_request(void *ring)
{
	struct io_uring_cqe *cqe;
	long total = 0;
	bool more;

	if (io_uring_submit(ring) != 1)
		ff_die("cannot submit");
	do {
		errno = -io_uring_wait_cqe(ring, &cqe);
		if (!errno && cqe->res < 0 && cqe->res != -ENOBUFS)
			errno = -cqe->res;
		if (errno)
			ff_die("the request failed");
		total += cqe->res > 0 ? cqe->res : 0;
		more = cqe->flags & IORING_CQE_F_MORE;
		io_uring_cqe_seen(ring, cqe);
	} while (more);
	return (void *)total;
}

/* Returns once the request has got to the second buffer. */
static void rig_start(struct rig *rig)
{
	rig->submitter = ff_spawn(run_request, &rig->ring);
	errno = -ff_stall_await(&rig->stall);
	if (errno)
		ff_die("the request did not stall");
}

/* Fills the second buffer with 'b'. Returns how many bytes the request moved. */
static long rig_finish(struct rig *rig)
{
	void *total;

	errno = -ff_stall_release(&rig->stall, 'b');
	if (errno)
		ff_die("cannot release the request");
	pthread_join(rig->submitter, &total);
	io_uring_queue_exit(&rig->ring);
	ff_stall_destroy(&rig->stall);
	return (long)total;
}

FF_CONTROLLED_FIXTURE(bundle);

TEST_F(bundle, sends_a_refilled_buffer)
{
	static const int types[] = { SOCK_STREAM, SOCK_SEQPACKET };
	static const size_t sizes[] = { 8, 64, 8192 };
	/* The kernel gives no bundle to a worker. */
	static const unsigned int issuers[] = { 0, IORING_SETUP_SQPOLL };

	for (size_t i = 0; i < ARRAY_SIZE(types) * ARRAY_SIZE(sizes); i++) {
		int type = types[i % ARRAY_SIZE(types)];
		size_t len = sizes[i / ARRAY_SIZE(types)];

		for (size_t j = 0; j < ARRAY_SIZE(issuers); j++) {
			struct rig rig;

			rig_open(&rig, type, issuers[j], len);
			/* The length ends the first round after one buffer. */
			rig_add(&rig, IORING_OP_SEND, RECVSEND_BUNDLE, len);
			rig_start(&rig);
			ASSERT_EQ(len, recv(rig.sockets[1], self->buf, len, MSG_WAITALL));
			EXPECT_TRUE(ff_all(self->buf, 'a', len));
			memset(rig.reused, 'c', len);
			ASSERT_EQ(NR_BUFFERS * len, rig_finish(&rig));

			ASSERT_EQ(2 * len, recv(rig.sockets[1], self->buf, 2 * len, MSG_WAITALL));
			EXPECT_TRUE(ff_all(self->buf, 'b', len));
			EXPECT_TRUE(ff_all(self->buf + len, 'c', len))
				TH_LOG("flags %#x, type %d, %zu bytes: the refill arrived as '%c'",
				       issuers[j], type, len, self->buf[len]);
		}
	}
	if (variant->loaded)
		EXPECT_EQ(0, ff_stat("changed") + ff_stat("refused"));
}

/* With no length, one round takes all three. Nothing has completed, so the change is a race. */
TEST_F(bundle, round_replays)
{
	const size_t len = 64;
	struct rig rig;

	rig_open(&rig, SOCK_SEQPACKET, 0, len);
	rig_add(&rig, IORING_OP_SEND, RECVSEND_BUNDLE, 0);
	rig_start(&rig);
	memset(rig.reused, 'c', len);
	ASSERT_EQ(NR_BUFFERS * len, rig_finish(&rig));
	ASSERT_EQ(NR_BUFFERS * len, recv(rig.sockets[1], self->buf, FF_BUF_SIZE, 0));
	EXPECT_TRUE(ff_all(self->buf, 'a', len));
	EXPECT_TRUE(ff_all(self->buf + 2 * len, variant->loaded ? 'a' : 'c', len));
}

TEST_F(bundle, receives_into_a_reused_buffer)
{
	static const struct {
		int opcode;
		unsigned int flags;
		/* Bytes that the kernel puts before each message. */
		size_t header;
	} loops[] = {
		{ IORING_OP_RECV, IORING_RECV_MULTISHOT },
		{ IORING_OP_RECV, IORING_RECV_MULTISHOT | RECVSEND_BUNDLE },
		{ IORING_OP_RECVMSG, IORING_RECV_MULTISHOT, sizeof(struct io_uring_recvmsg_out) },
		{ OP_READ_MULTISHOT },
	};
	const size_t len = 64;

	for (size_t i = 0; i < ARRAY_SIZE(loops); i++) {
		size_t header = loops[i].header, size = header + len;
		struct io_uring_sqe *sqe;
		struct msghdr msg = {};
		struct rig rig;

		rig_open(&rig, SOCK_STREAM, 0, size);
		for (int byte = 'x'; byte < 'x' + NR_BUFFERS; byte++)
			ASSERT_EQ(len, write(rig.sockets[1], memset(self->buf, byte, len), len));
		ASSERT_EQ(0, shutdown(rig.sockets[1], SHUT_WR));
		sqe = rig_add(&rig, loops[i].opcode, loops[i].flags, 0);
		if (header)
			sqe->addr = (uintptr_t)&msg;

		rig_start(&rig);
		EXPECT_TRUE(ff_all(rig.reused + header, 'x', len));
		EXPECT_EQ(NR_BUFFERS * size, rig_finish(&rig));
		EXPECT_TRUE(ff_all(rig.stall.addr + header, 'y', len) &&
			    ff_all(rig.reused + header, 'z', len))
			TH_LOG("opcode %d, flags %#x", loops[i].opcode, loops[i].flags);
	}
	if (variant->loaded)
		EXPECT_EQ(0, ff_stat("changed") + ff_stat("refused"));
}

/* Each turn reads the length that the one before wrote, and cuts the address to that. */
TEST_F(bundle, accept_reads_back_its_length)
{
	const struct sockaddr any = { AF_UNIX };
	struct sockaddr_un server, peer = {};
	socklen_t server_len = sizeof(server), len = sizeof(peer);
	int listener = socket(AF_UNIX, SOCK_STREAM, 0), unnamed, named;
	struct io_uring ring;

	unnamed = socket(AF_UNIX, SOCK_STREAM, 0);
	named = socket(AF_UNIX, SOCK_STREAM, 0);
	/* The kernel picks the names, which are all of one length. */
	ASSERT_EQ(0, bind(listener, &any, sizeof(any.sa_family)));
	ASSERT_EQ(0, bind(named, &any, sizeof(any.sa_family)));
	ASSERT_EQ(0, getsockname(listener, (struct sockaddr *)&server, &server_len));
	ASSERT_EQ(0, listen(listener, 2));
	ASSERT_EQ(0, connect(unnamed, (struct sockaddr *)&server, server_len));
	ASSERT_EQ(0, connect(named, (struct sockaddr *)&server, server_len));

	ASSERT_EQ(0, io_uring_queue_init(8, &ring, 0));
	io_uring_prep_multishot_accept(io_uring_get_sqe(&ring), listener,
				       (struct sockaddr *)&peer, &len, 0);
	ASSERT_EQ(1, io_uring_submit_and_wait(&ring, 2));
	EXPECT_EQ(server_len, len);
	EXPECT_TRUE(ff_all(peer.sun_path, 0, sizeof(peer.sun_path)));
	if (variant->loaded)
		EXPECT_EQ(0, ff_stat("changed"));
	io_uring_queue_exit(&ring);
}

TEST_HARNESS_MAIN
