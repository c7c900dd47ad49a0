// SPDX-License-Identifier: GPL-2.0
/* Both ends of a seccomp listener. */
#include <errno.h>
#include <linux/filter.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "target.h"

static void *map_shared(size_t size)
{
	void *addr = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (addr == MAP_FAILED)
		ff_die("cannot map shared memory");
	return addr;
}

static void on_signal(int signal)
{
}

static void catch_signal(int signal, int flags)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = flags };

	if (sigaction(signal, &action, NULL))
		ff_die("sigaction");
}

static pid_t fork_sharing_files(unsigned long flags)
{
	pid_t pid = syscall(SYS_clone, CLONE_FILES | SIGCHLD | flags, 0, 0, 0, 0);

	if (pid < 0)
		ff_die("clone");
	return pid;
}

static int install_filter(long nr, unsigned long flags)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, nr, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { .len = sizeof(code) / sizeof(*code), .filter = code };
	int listener;

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
			   SECCOMP_FILTER_FLAG_NEW_LISTENER | flags, &program);
	if (listener < 0)
		ff_die("cannot install the filter");
	return listener;
}

static int call(struct target *t, const void *source, size_t len)
{
	ssize_t written = pwrite(t->file, source, len, 0);

	if (written < 0)
		return errno;
	return written == len ? 0 : EIO;
}

static pid_t start_sibling(struct target *t)
{
	sigset_t go;
	pid_t pid;

	sigemptyset(&go);
	sigaddset(&go, SIGUSR2);
	sigprocmask(SIG_BLOCK, &go, NULL);
	pid = fork_sharing_files(CLONE_PARENT);
	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigwaitinfo(&go, NULL);
	_exit(call(t, t->memory, TARGET_LEN));
}

static int run_target(struct target *t, struct target_options options)
{
	int err;

	if (options.stalled) {
		errno = -ff_stall_init(&t->stall, t->stall.addr, FF_PAGE);
		if (errno)
			ff_die("cannot stall a page");
	}
	if (options.nobody && (setgid(NOBODY) || setuid(NOBODY)))
		ff_die("cannot become nobody");
	prctl(PR_SET_DUMPABLE, !options.undumpable);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	catch_signal(SIGUSR1, options.restart ? SA_RESTART : 0);
	t->listener = install_filter(options.nr ?: SYS_pwrite64,
				     options.killable ? SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV : 0);
	if (options.sibling)
		t->sibling = start_sibling(t);
	__atomic_store_n(&t->ready, true, __ATOMIC_RELEASE);

	if (options.send)
		return options.send(options.fd, t->memory, options.len) == options.len ? 0 : errno;
	do {
		err = call(t, options.stalled ? t->stall.addr : t->memory,
			   options.len ?: TARGET_LEN);
	} while (!err && options.repeats--);
	return err;
}

struct target *target_start(struct target_options options)
{
	struct target *t = map_shared(sizeof(*t));
	pid_t pid;

	t->memory = memset(map_shared(TARGET_MEMORY + FF_PAGE), 'a', TARGET_MEMORY);
	t->stall.addr = map_shared(FF_PAGE);
	t->file = memfd_create("written", 0);
	if (t->file < 0 || mprotect(t->memory + TARGET_MEMORY, FF_PAGE, PROT_NONE))
		ff_die("cannot set up the target");

	pid = fork_sharing_files(0);
	if (!pid)
		_exit(run_target(t, options));
	t->pid = pid;
	while (!__atomic_load_n(&t->ready, __ATOMIC_ACQUIRE)) {
		if (waitpid(pid, NULL, WNOHANG))
			ff_die("the target did not start");
		usleep(1000);
	}
	target_receive(t);
	return t;
}

long target_ioctl(struct target *t, unsigned long command, void *arg)
{
	long ret = ioctl(t->listener, command, arg);

	return ret < 0 ? -errno : ret;
}

void target_receive(struct target *t)
{
	struct seccomp_notif notification = {};

	/* ENOENT: a signal withdrew the call, which will be restarted. */
	while (target_ioctl(t, SECCOMP_IOCTL_NOTIF_RECV, &notification)) {
		if (errno != ENOENT)
			ff_die("cannot receive a notification");
	}
	t->id = notification.id;
}

long target_fetch(struct target *t, const void *addr, void *buf, size_t len, __u32 flags)
{
	struct seccomp_notif_fetch fetch = {
		.id = t->id,
		.addr = (uintptr_t)addr,
		.buf = (uintptr_t)buf,
		.len = len,
		.flags = flags,
	};

	return target_ioctl(t, SECCOMP_IOCTL_NOTIF_FETCH, &fetch);
}

long target_answer(struct target *t, int error)
{
	struct seccomp_notif_resp response = {
		.id = t->id,
		.error = -error,
		.flags = error ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE,
	};

	return target_ioctl(t, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

int target_finish(struct target *t)
{
	if (target_answer(t, 0))
		ff_die("cannot let the call continue");
	return ff_wait(t->pid);
}

void target_stall_again(struct target *t)
{
	if (madvise(t->stall.addr, FF_PAGE, MADV_REMOVE))
		ff_die("cannot discard the page");
}

bool target_wrote(struct target *t, size_t offset, int byte, size_t len)
{
	static char written[TARGET_MEMORY];

	return pread(t->file, written, len, offset) == len && ff_all(written, byte, len);
}

static void *run_pending(void *arg)
{
	struct pending_fetch *fetch = arg;
	struct target *t = fetch->target;

	__atomic_store_n(&fetch->tid, gettid(), __ATOMIC_RELEASE);
	fetch->result = target_fetch(t, t->stall.addr, fetch->buf, sizeof(fetch->buf), 0);
	return NULL;
}

void pending_start(struct pending_fetch *fetch, struct target *t)
{
	*fetch = (struct pending_fetch){ .target = t };
	fetch->thread = ff_spawn(run_pending, fetch);
	errno = -ff_stall_await(&t->stall);
	if (!errno)
		errno = -ff_wait_blocked(__atomic_load_n(&fetch->tid, __ATOMIC_ACQUIRE), SYS_ioctl);
	if (errno)
		ff_die("the fetch did not stall");
}

void pending_interrupt(struct pending_fetch *fetch)
{
	catch_signal(SIGUSR1, 0);
	pthread_kill(fetch->thread, SIGUSR1);
}

long pending_finish(struct pending_fetch *fetch)
{
	pthread_join(fetch->thread, NULL);
	return fetch->result;
}
