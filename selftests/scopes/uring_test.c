// SPDX-License-Identifier: GPL-2.0
/* Each io_uring request is protected by itself, and sees nothing of another's cache. */
#include <liburing.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include "lib/harness.h"

#define LEN	16
#define SECOND	(variant->loaded ? 'a' : 'b')

/* Who issues the request. */
enum { INLINE, DEFERRED, WORKER, SQPOLL };

static const struct mode {
	const char *name;
	unsigned int setup_flags;
	unsigned int sqe_flags;
} modes[] = {
	[INLINE] = { "inline" },
	[DEFERRED] = { "deferred", IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN },
	[WORKER] = { "worker", 0, IOSQE_ASYNC },
	[SQPOLL] = { "SQPOLL", IORING_SETUP_SQPOLL },
};

#define for_each_mode(mode) \
	for (const struct mode *mode = modes; mode < modes + ARRAY_SIZE(modes); mode++)

static void open_ring(struct io_uring *ring, const struct mode *mode)
{
	struct io_uring_params params = { .flags = mode->setup_flags, .sq_thread_idle = 1 };

	errno = -io_uring_queue_init_params(8, ring, &params);
	if (errno)
		ff_die("cannot set up a ring for %s", mode->name);
}

static struct io_uring_sqe *add(struct io_uring *ring, int opcode, int fd, const void *addr,
				unsigned int len, unsigned int flags)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(ring);

	if (!sqe)
		ff_die("the ring is full");
	io_uring_prep_rw(opcode, sqe, fd, addr, len, 0);
	sqe->flags = flags;
	return sqe;
}

/* Submits everything in one system call, and closes the ring. Returns the first error. */
static int run_and_close(struct io_uring *ring)
{
	int count = io_uring_sq_ready(ring), ret = io_uring_submit_and_wait(ring, count);
	struct io_uring_cqe *cqe;

	while (ret >= 0 && count--) {
		ret = io_uring_wait_cqe(ring, &cqe) ?: cqe->res;
		io_uring_cq_advance(ring, 1);
	}
	io_uring_queue_exit(ring);
	return ret < 0 ? ret : 0;
}

FF_CONTROLLED_FIXTURE(uring);

TEST_F(uring, request_replays)
{
	static const int opcodes[] = { IORING_OP_WRITE, IORING_OP_URING_CMD };
	struct ffx *fx = &self->fx;
	struct ffx_step *second;
	struct io_uring ring;

	ffx_add(fx, FFX_COPY, self->buf, LEN);
	ffx_fill(fx, self->buf, 'b', LEN);
	second = ffx_add(fx, FFX_COPY, self->buf, LEN);
	for_each_mode(mode) {
		for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
			memset(self->buf, 'a', LEN);
			second->got = 0;
			open_ring(&ring, mode);
			add(&ring, opcodes[i], fx->fd, self->buf, 1, mode->sqe_flags);
			ASSERT_EQ(0, run_and_close(&ring));
			EXPECT_TRUE(ffx_saw(fx, second, SECOND))
				TH_LOG("%s, opcode %d", mode->name, opcodes[i]);
		}
	}
}

/* Without a link, requests that complete inline still run in order. */
TEST_F(uring, send_refill_resend)
{
	char refill[LEN], received[2 * LEN];
	struct io_uring ring;
	int fds[2];

	memset(refill, 'b', LEN);
	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
	for_each_mode(mode) {
		for (int linked = !!mode->sqe_flags; linked < 2; linked++) {
			unsigned int flags = mode->sqe_flags | (linked ? IOSQE_IO_LINK : 0);

			memset(self->buf, 'a', LEN);
			ASSERT_EQ(LEN, write(fds[1], refill, LEN));
			open_ring(&ring, mode);
			add(&ring, IORING_OP_SEND, fds[0], self->buf, LEN, flags);
			add(&ring, IORING_OP_RECV, fds[0], self->buf, LEN, flags);
			add(&ring, IORING_OP_SEND, fds[0], self->buf, LEN, mode->sqe_flags);
			ASSERT_EQ(0, run_and_close(&ring));
			ASSERT_EQ(2 * LEN, recv(fds[1], received, 2 * LEN, MSG_WAITALL));
			EXPECT_TRUE(ff_all(received, 'a', LEN) && ff_all(received + LEN, 'b', LEN))
				TH_LOG("%s, linked %d: %.32s", mode->name, linked, received);
		}
	}
}

/* The iovec is read when a request is prepared. The request between rewrites it. */
TEST_F(uring, each_prep_is_fresh)
{
	struct iovec iov = { "a", 1 }, other = { "b", 1 };
	struct io_uring ring;
	char received[3] = {};
	int fds[2];

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
	ffx_poke(&self->fx, &iov, &other, sizeof(iov));
	open_ring(&ring, &modes[INLINE]);
	add(&ring, IORING_OP_WRITEV, fds[0], &iov, 1, 0);
	add(&ring, IORING_OP_URING_CMD, self->fx.fd, NULL, 0, 0);
	add(&ring, IORING_OP_WRITEV, fds[0], &iov, 1, 0);
	ASSERT_EQ(0, run_and_close(&ring));
	ASSERT_EQ(2, read(fds[1], received, 2));
	EXPECT_STREQ("ab", received);
}

/* Submits what is queued, and waits with an extended argument for two completions. */
static long enter_and_wait(struct io_uring *ring, struct io_uring_getevents_arg *arg)
{
	unsigned int count = io_uring_sq_ready(ring);

	io_uring_smp_store_release(ring->sq.ktail, count);
	return syscall(SYS_io_uring_enter, ring->ring_fd, count, 2,
		       IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, arg, sizeof(*arg));
}

static void add_task_work(struct io_uring *ring, struct ffx *fx)
{
	add(ring, IORING_OP_URING_CMD, fx->fd, NULL, 0, 0)->cmd_op = FFX_URING_RUN_TASK_WORK;
}

/* The work runs while io_uring_enter() waits, and rewrites the argument that it has fetched. */
TEST_F(uring, task_work_is_outside_the_scope)
{
	const struct itimerspec delay = { .it_value.tv_nsec = 50000000 };
	int timer = timerfd_create(CLOCK_MONOTONIC, 0);
	struct io_uring_getevents_arg arg = {};
	struct ffx *fx = &self->fx;
	struct ffx_step *in_work;
	struct io_uring ring;

	ffx_fill(fx, &arg.sigmask_sz, 'b', sizeof(arg.sigmask_sz));
	in_work = ffx_add(fx, FFX_COPY, &arg.sigmask_sz, sizeof(arg.sigmask_sz));
	for (const struct mode *mode = &modes[INLINE]; mode <= &modes[DEFERRED]; mode++) {
		arg.sigmask_sz = 0;
		in_work->got = 0;
		open_ring(&ring, mode);
		add(&ring, IORING_OP_READ, timer, self->buf, sizeof(uint64_t), IOSQE_IO_LINK);
		add_task_work(&ring, fx);
		ASSERT_EQ(0, timerfd_settime(timer, 0, &delay, NULL));
		ASSERT_EQ(2, enter_and_wait(&ring, &arg));
		EXPECT_TRUE(ffx_saw(fx, in_work, 'b'))
			TH_LOG("%s", mode->name);
		io_uring_queue_exit(&ring);
	}
}

static _Atomic bool signalled;

static void note_signal(int signo)
{
	signalled = true;
}

/*
 * io_uring_enter() fetches its extended argument, runs task work, and then
 * fetches a signal mask. Here the mask is the argument's ->ts, whose low bits
 * are clear, and the work sets all its bits. Only the first value lets the
 * pending signal through.
 */
TEST_F(uring, call_keeps_its_cache_over_task_work)
{
	struct __kernel_timespec *timeout = (struct __kernel_timespec *)self->buf;
	struct io_uring_getevents_arg arg = {
		.sigmask = (uintptr_t)&arg.ts,
		.sigmask_sz = sizeof(arg.ts),
		.ts = (uintptr_t)timeout,
	};
	struct io_uring ring;
	sigset_t blocked;

	timeout->tv_nsec = 1000000;
	ffx_fill(&self->fx, &arg.ts, 0xff, sizeof(arg.ts));
	signal(SIGUSR1, note_signal);
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR1);
	ASSERT_EQ(0, sigprocmask(SIG_BLOCK, &blocked, NULL));
	ASSERT_EQ(0, raise(SIGUSR1));

	open_ring(&ring, &modes[INLINE]);
	add_task_work(&ring, &self->fx);
	ASSERT_EQ(1, enter_and_wait(&ring, &arg));
	ASSERT_EQ(UINT64_MAX, arg.ts);
	EXPECT_EQ(variant->loaded, !!signalled);
}

TEST_HARNESS_MAIN
