// SPDX-License-Identifier: GPL-2.0
/* exempt_syscalls: decided by the call that really runs, in its own ABI. */
#include <elf.h>
#include <linux/aio_abi.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "lib/controls.h"
#include "lib/harness.h"

#define I386_WRITE 4

FF_FIXTURE(exempt);

#ifdef __x86_64__
/* Any write to the fixture runs its script. x86-64 and x32 give write one number. */
TEST_F(exempt, each_abi_has_its_own_list)
{
	static const struct {
		const char *list;
		bool x86_64, i386, x32;
	} cases[] = {
		{ "" },
		{ "1", .x86_64 = true },
		{ "i386:4", .i386 = true },
		{ "x32:1", .x32 = true },
		{ "4,i386:1,x32:4" },
		{ "1,i386:4,x32:1", true, true, true },
	};
	struct ffx_step *second = ffx_add_race(&self->fx, self->buf);
	char *byte = ff_map_low(1);
	int fd = self->fx.fd;

	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		ASSERT_EQ(0, ff_set("exempt_syscalls", cases[i].list));

		ASSERT_EQ(1, write(fd, byte, 1));
		EXPECT_EQ(!cases[i].x86_64, ffx_replayed(&self->fx, second));
		ASSERT_EQ(1, ff_syscall_i386(I386_WRITE, fd, (long)byte, 1));
		EXPECT_EQ(!cases[i].i386, ffx_replayed(&self->fx, second));
		if (ff_has_x32()) {
			ASSERT_EQ(1, syscall(__X32_SYSCALL_BIT | SYS_write, fd, byte, 1));
			EXPECT_EQ(!cases[i].x32, ffx_replayed(&self->fx, second));
		}

		ASSERT_EQ(0, ffx_run(&self->fx));
		EXPECT_TRUE(ffx_replayed(&self->fx, second));
	}
}
#endif

TEST_F(exempt, a_request_is_never_exempt)
{
	struct ffx_step *second = ffx_add_race(&self->fx, self->buf);
	struct iocb iocb = {
		.aio_lio_opcode = IOCB_CMD_PWRITE,
		.aio_fildes = self->fx.fd,
		.aio_buf = (uintptr_t)self->buf,
		.aio_nbytes = 1,
	};
	struct iocb *list = &iocb;
	aio_context_t aio = 0;

	ASSERT_EQ(0, ff_set_num("exempt_syscalls", SYS_io_submit));
	ASSERT_EQ(0, syscall(SYS_io_setup, 1, &aio));
	ASSERT_EQ(1, syscall(SYS_io_submit, aio, 1, &list));
	EXPECT_TRUE(ffx_replayed(&self->fx, second));
}

/* An unprivileged user traces a child whose getpid() it turns into the fixture's ioctl(). */
FIXTURE(tracer) {
	struct ffx fx;
	char *buf;
};

FIXTURE_VARIANT(tracer) {
	const char *exempt;
	bool protected;
};

#ifdef __x86_64__
FIXTURE_VARIANT_ADD(tracer, decoy_exempt) { "getpid,i386:16,x32:16", true };
#else
FIXTURE_VARIANT_ADD(tracer, decoy_exempt) { "getpid,arm:29", true };
#endif
FIXTURE_VARIANT_ADD(tracer, real_call_exempt) { FF_NR(ioctl), false };

FIXTURE_SETUP(tracer)
{
	ASSERT_EQ(0, ffx_open(&self->fx, 0));
	ASSERT_EQ(0, ff_reload(NULL));
	ASSERT_EQ(0, ff_set("exempt_syscalls", variant->exempt));
	self->buf = ff_map(FF_PAGE);
	ff_become_nobody();
	ASSERT_EQ(0, prctl(PR_SET_DUMPABLE, 1));
}

FF_UNLOADING_TEARDOWN(tracer);

static int trace_getpid_with_seccomp(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getpid, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { ARRAY_SIZE(filter), filter };

	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ?:
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

/* Returns a stopped child, about to make call @nr with the arguments that run the script. */
static pid_t start_tracee(struct ffx *fx, long nr, bool seccomp)
{
	pid_t child = fork();

	if (!child) {
		pid_t pid = getpid();

		if (ptrace(PTRACE_TRACEME, 0, 0, 0) || (seccomp && trace_getpid_with_seccomp()))
			ff_die("cannot be traced");
		kill(pid, SIGSTOP);
		_exit(!!syscall(nr, fx->fd, FFX_IOC_RUN, 0));
	}
	if (waitpid(child, NULL, 0) != child ||
	    ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACESECCOMP | PTRACE_O_EXITKILL))
		ff_die("cannot trace");
	return child;
}

#ifdef __x86_64__
static long get_number(pid_t child)
{
	return ptrace(PTRACE_PEEKUSER, child, offsetof(struct user, regs.orig_rax), 0);
}

static long set_number(pid_t child, long nr)
{
	return ptrace(PTRACE_POKEUSER, child, offsetof(struct user, regs.orig_rax), nr);
}
#else
static long get_number(pid_t child)
{
	int nr;

	return ptrace(PTRACE_GETREGSET, child, NT_ARM_SYSTEM_CALL,
		      &(struct iovec){ &nr, sizeof(nr) }) ?: nr;
}

static long set_number(pid_t child, long nr)
{
	return ptrace(PTRACE_SETREGSET, child, NT_ARM_SYSTEM_CALL,
		      &(struct iovec){ &nr, sizeof(nr) });
}
#endif

/* Resumes with @request, and makes the getpid() that then stops into call @nr. */
static void rewrite(struct __test_metadata *_metadata, pid_t child, int request, long nr)
{
	ASSERT_EQ(0, ptrace(request, child, 0, 0));
	ASSERT_EQ(child, waitpid(child, NULL, 0));
	ASSERT_EQ(SYS_getpid, get_number(child));
	ASSERT_EQ(0, set_number(child, nr));
	ASSERT_EQ(0, ptrace(PTRACE_CONT, child, 0, 0));
	ASSERT_EQ(0, ff_wait(child));
}

TEST_F(tracer, at_the_entry_stop)
{
	struct ffx_step *second = ffx_add_race(&self->fx, self->buf);

	rewrite(_metadata, start_tracee(&self->fx, SYS_getpid, false), PTRACE_SYSCALL, SYS_ioctl);
	EXPECT_EQ(variant->protected, ffx_replayed(&self->fx, second));
}

TEST_F(tracer, at_a_seccomp_stop)
{
	struct ffx_step *second = ffx_add_race(&self->fx, self->buf);

	rewrite(_metadata, start_tracee(&self->fx, SYS_getpid, true), PTRACE_CONT, SYS_ioctl);
	EXPECT_EQ(variant->protected, ffx_replayed(&self->fx, second));
}

/* The kernel dispatches on the low half alone. */
TEST_F(tracer, with_a_decoy_in_the_high_half)
{
	struct ffx_step *second = ffx_add_race(&self->fx, self->buf);

	rewrite(_metadata, start_tracee(&self->fx, SYS_getpid, false), PTRACE_SYSCALL,
		(long)SYS_getpid << 32 | SYS_ioctl);
	EXPECT_EQ(variant->protected, ffx_replayed(&self->fx, second));
}

/* A call that has been dispatched is in no stop, so its number is out of reach. */
TEST_F(tracer, in_mid_call)
{
	struct ffx_step *second;
	pid_t child;

	ffx_pause(&self->fx);
	second = ffx_add_race(&self->fx, self->buf);
	child = start_tracee(&self->fx, SYS_ioctl, false);
	ASSERT_EQ(0, ptrace(PTRACE_CONT, child, 0, 0));
	ASSERT_EQ(0, ffx_await(&self->fx));

	EXPECT_EQ(-1, set_number(child, SYS_getpid));
	EXPECT_EQ(ESRCH, errno);
	ASSERT_EQ(0, ffx_go(&self->fx));
	ASSERT_EQ(0, ff_wait(child));
	EXPECT_EQ(variant->protected, ffx_replayed(&self->fx, second));
}

TEST_HARNESS_MAIN
