// SPDX-License-Identifier: GPL-2.0
/* What happens around a system call is outside its scope: signals and ptrace stops. */
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "lib/harness.h"

/* XSTATE_BV, the bitmap of saved components, in an XSAVE area. */
#define XFEATURES_OFFSET 512

static void handle(int signo, void (*handler)(int, siginfo_t *, void *), int flags)
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags };

	if (sigaction(signo, &action, NULL))
		ff_die("sigaction");
}

FF_CONTROLLED_FIXTURE(around);

static uint64_t xfeatures;

static void note_xfeatures(int signo, siginfo_t *info, void *context)
{
	ucontext_t *uc = context;

#ifdef __x86_64__
	memcpy(&xfeatures, (char *)uc->uc_mcontext.fpregs + XFEATURES_OFFSET, sizeof(xfeatures));
#else
	/* The first record's header, which is as close as arm64 comes. */
	memcpy(&xfeatures, uc->uc_mcontext.__reserved, sizeof(xfeatures));
#endif
}

/* The kernel reads back part of the frame, on a stack that the call had fetched. */
TEST_F(around, signal_frame_is_built_from_fresh_bytes)
{
	stack_t stack = { .ss_sp = self->buf, .ss_size = FF_BUF_SIZE };
	struct ffx *fx = &self->fx;
	pid_t parent = getpid(), child;

	memset(self->buf, 0xff, FF_BUF_SIZE);
	ASSERT_EQ(0, sigaltstack(&stack, NULL));
	handle(SIGUSR1, note_xfeatures, SA_ONSTACK);
	ffx_add(fx, FFX_COPY, self->buf, FF_BUF_SIZE);
	ffx_pause(fx);
	child = fork();
	if (!child)
		_exit(ffx_await(fx) || kill(parent, SIGUSR1));
	EXPECT_EQ(-EINTR, ffx_run(fx));
	ASSERT_EQ(0, ff_wait(child));
	EXPECT_NE(0, xfeatures);
	EXPECT_NE(UINT64_MAX, xfeatures);
}

static struct iovec target;
static int pipe_fds[2];

static void retarget(int signo, siginfo_t *info, void *context)
{
	target.iov_base = (char *)target.iov_base + 1;
	if (write(pipe_fds[1], "x", 1) != 1)
		_exit(KSFT_FAIL);
}

TEST_F(around, restarted_call_is_a_new_call)
{
	pid_t parent = getpid(), child;

	ASSERT_EQ(0, pipe(pipe_fds));
	target = (struct iovec){ self->buf, 1 };
	handle(SIGUSR1, retarget, SA_RESTART);
	child = fork();
	if (!child)
		_exit(ff_wait_blocked(parent, SYS_readv) || kill(parent, SIGUSR1));
	ASSERT_EQ(1, readv(pipe_fds[0], &target, 1));
	ASSERT_EQ(0, ff_wait(child));
	EXPECT_EQ(0, self->buf[0]);
	EXPECT_EQ('x', self->buf[1]);
}

/* A debugger's poke at the entry stop reaches the call; one during the call does not. */
TEST_F(around, ptrace_poke_at_the_entry_stop)
{
	struct ffx_step *first, *second;
	struct ffx *fx = &self->fx;
	int status;
	pid_t child;

	memset(self->buf, 'a', 8);
	first = ffx_add(fx, FFX_COPY, self->buf, 8);
	ffx_fill(fx, self->buf, 'c', 8);
	second = ffx_add(fx, FFX_COPY, self->buf, 8);
	child = fork();
	if (!child) {
		if (ffx_run(fx) || ptrace(PTRACE_TRACEME, 0, 0, 0) || kill(getpid(), SIGSTOP))
			_exit(1);
		_exit(!!ffx_run(fx));
	}
	ASSERT_EQ(child, waitpid(child, &status, 0));
	ASSERT_EQ(0, ptrace(PTRACE_SYSCALL, child, 0, 0));
	ASSERT_EQ(child, waitpid(child, &status, 0));
	ASSERT_EQ(0, ff_wait_blocked(child, SYS_ioctl));
	ASSERT_EQ(0, ptrace(PTRACE_POKEDATA, child, self->buf, 0x0101010101010101 * 'b'));
	ASSERT_EQ(0, ptrace(PTRACE_DETACH, child, 0, 0));
	ASSERT_EQ(0, ff_wait(child));
	EXPECT_TRUE(ffx_saw(fx, first, 'b'));
	EXPECT_TRUE(ffx_saw(fx, second, variant->loaded ? 'b' : 'c'));
}

TEST_HARNESS_MAIN
