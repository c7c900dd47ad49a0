// SPDX-License-Identifier: GPL-2.0
/*
 * Correct programs, which lockstep must let run. Each variant makes each check,
 * so one that is given a wrong result diverges. With no argument, all of them run.
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <netinet/in.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

static sig_atomic_t handled, sender;
static sigjmp_buf recovery;

#define check(condition) check_at(__LINE__, condition)

static void check_at(int line, int holds)
{
	if (!holds)
		err(1, "line %d", line);
}

/* Has the monitor compare these bytes. */
static void show(const void *bytes, size_t size)
{
	int null = open("/dev/null", O_WRONLY);

	check(write(null, bytes, size) == size && !close(null));
}

static int times_handled(void)
{
	return __atomic_load_n(&handled, __ATOMIC_RELAXED);
}

static void note(int signal, siginfo_t *info, void *context)
{
	if (signal == SIGSEGV)
		siglongjmp(recovery, 1);
	__atomic_add_fetch(&handled, 1, __ATOMIC_RELAXED);
	sender = info->si_pid;
}

static void handle(int signal, int flags)
{
	struct sigaction action = { .sa_sigaction = note, .sa_flags = SA_SIGINFO | flags };

	handled = 0;
	check(!sigaction(signal, &action, NULL));
}

static void tick_every(long microseconds)
{
	struct itimerval timer = { { 0, microseconds }, { 0, microseconds } };

	check(!setitimer(ITIMER_REAL, &timer, NULL));
}

static int status_of(pid_t child)
{
	int status;

	check(waitpid(child, &status, 0) == child);
	return status;
}

static void time_and_chance(void)
{
	struct timespec now;
	unsigned int cpu;
	long seen[6] = { getpid(), time(NULL), __rdtsc(), __rdtscp(&cpu), sched_getcpu() };

	check(getrandom(&seen[5], 8, 0) == 8 && !clock_gettime(CLOCK_MONOTONIC, &now));
	show(seen, sizeof(seen));
	show(&now, sizeof(now));
	show((void *)getauxval(AT_RANDOM), 16);
}

static void children(void)
{
	char *const argv[] = { "sh", "-c", "exit 3", NULL };
	pid_t parent = getpid(), child = fork();

	if (!child)
		_exit(getppid() == parent && !raise(0) ? 7 : 1);
	check(status_of(child) == W_EXITCODE(7, 0));

	check(!posix_spawn(&child, "/bin/sh", NULL, NULL, argv, NULL));
	check(status_of(child) == W_EXITCODE(3, 0));
	check(posix_spawn(&child, "/nowhere", NULL, NULL, argv, NULL) == ENOENT);

	child = fork();
	while (!child)
		;
	check(!kill(child, SIGKILL) && status_of(child) == SIGKILL);
}

static void job_control(void)
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(raise(SIGSTOP) + 5);
	check(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
	check(!kill(child, SIGCONT) && status_of(child) == W_EXITCODE(5, 0));
}

/* The count is compared, so each handler must run at the same point in all. */
static void signals_while_computing(void)
{
	handle(SIGALRM, SA_RESTART);
	tick_every(20000);
	for (int count = 0; count < 5;) {
		for (int i = 0; i < 100000; i++)
			count = times_handled();
		show(&count, sizeof(count));
	}
	tick_every(0);
}

static void signals_while_waiting(void)
{
	struct timespec left, sleep = { 1000 };
	sigset_t alarm, none, after;
	int ends[2];
	char byte;

	check(!pipe(ends));
	handle(SIGALRM, 0);
	tick_every(100000);
	check(read(ends[0], &byte, 1) < 0 && errno == EINTR);
	check(nanosleep(&sleep, &left) < 0 && errno == EINTR && left.tv_sec > 100);
	show(&left, sizeof(left));

	sigemptyset(&none);
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	check(!sigprocmask(SIG_BLOCK, &alarm, NULL));
	handled = 0;
	check(sigsuspend(&none) < 0 && times_handled() == 1);
	check(ppoll(NULL, 0, NULL, &none) < 0 && errno == EINTR && times_handled() == 2);
	check(pselect(0, NULL, NULL, NULL, NULL, &none) < 0 && times_handled() == 3);
	check(!sigprocmask(SIG_BLOCK, NULL, &after) && sigismember(&after, SIGALRM));

	/* A signal that is ignored still interrupts a traced process. */
	signal(SIGALRM, SIG_IGN);
	check(!sigprocmask(SIG_UNBLOCK, &alarm, NULL));
	check(!poll(&(struct pollfd){ ends[0], POLLIN }, 1, 300));
	tick_every(0);
}

static void signals_of_its_own(void)
{
	int ends[2];
	pid_t child;

	handle(SIGRTMIN, 0);
	check(!raise(SIGRTMIN) && times_handled() == 1 && sender == getpid());

	handle(SIGPIPE, 0);
	check(!pipe(ends) && !close(ends[0]));
	check(write(ends[1], "", 1) < 0 && errno == EPIPE && times_handled() == 1);

	handle(SIGCHLD, SA_RESTART);
	child = fork();
	if (!child)
		_exit(0);
	while (!times_handled())
		usleep(1000);
	check(sender == child && !status_of(child));
	signal(SIGCHLD, SIG_DFL);

	handle(SIGSEGV, 0);
	if (!sigsetjmp(recovery, 1))
		check(__atomic_load_n((char *)mmap(NULL, 1, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 0));
}

static void sockets(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } }, peer;
	int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
	int watcher = epoll_create1(0), *accepted = malloc(sizeof(*accepted));
	struct epoll_event event = { EPOLLIN, { .ptr = accepted } }, ready[4];
	socklen_t size = sizeof(address);
	char text[8] = "-------";

	check(!bind(server, (void *)&address, size) && !listen(server, 1));
	check(!getsockname(server, (void *)&address, &size));
	check(!connect(client, (void *)&address, size));
	*accepted = accept(server, (void *)&peer, &size);
	show(&peer, size);
	check(!epoll_ctl(watcher, EPOLL_CTL_ADD, *accepted, &event));
	check(send(client, "ping", 4, 0) == 4);
	check(epoll_wait(watcher, ready, 4, -1) == 1 && ready->data.ptr == accepted);
	check(recv(*accepted, text, 7, 0) == 4 && !strcmp(text, "ping---"));
	/* No follower may keep the connection open. */
	check(!close(client) && !recv(*accepted, text, 7, 0));
}

static void passed_descriptor(void)
{
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(int))];
	} control = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	char one[] = "ab", two[] = "cd", *mapped;
	struct iovec parts[] = { { one, 2 }, { two, 2 } };
	struct msghdr message = { NULL, 0, parts, 2, &control, sizeof(control) };
	int pair[2], file = memfd_create("passed", 0), *slot = (int *)CMSG_DATA(&control.header);

	check(write(file, "contents", 9) == 9 && !socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
	slot[0] = file;
	/* The padding may differ between variants. */
	slot[1] = (uintptr_t)&file >> 4;
	check(sendmsg(pair[0], &message, 0) == 4);
	parts[0].iov_base = two;
	parts[1].iov_base = one;
	check(recvmsg(pair[1], &message, 0) == 4 && !strcmp(one, "cd") && *slot != file);
	mapped = mmap(NULL, 9, PROT_READ, MAP_SHARED, *slot, 0);
	check(mapped != MAP_FAILED && !strcmp(mapped, "contents"));
}

static void bad_arguments(void)
{
	char *nothing = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[5000] = {};
	int ends[2];

	check(!pipe(ends) && write(ends[1], nothing, 1) < 0 && errno == EFAULT);
	check(open(memset(path, 'x', sizeof(path) - 1), O_RDONLY) < 0 && errno == ENAMETOOLONG);
	check(mmap(NULL, 1, PROT_READ, MAP_PRIVATE, 999, 0) == MAP_FAILED && errno == EBADF);
}

static void large_write(void)
{
	size_t size = 8 << 20;

	show(calloc(1, size), size);
}

static void heap(void)
{
	size_t usable;
	char *block = NULL;

	for (size_t size = 1, old = 0; size < 1 << 19; old = size, size += 1 + size / 7) {
		block = realloc(block, size);
		check(block && (!old || (block[0] == 'x' && block[old - 1] == 'x')));
		memset(block + old, 'x', size - old);
	}
	block = realloc(block, 3);
	usable = malloc_usable_size(block);
	check(usable >= 3 && !memcmp(block, "xxx", 3));
	show(&usable, sizeof(usable));
	free(block);
	block = malloc(100000);
	usable = (uintptr_t)block % getpagesize();
	show(&usable, sizeof(usable));
	for (size_t alignment = 8; alignment <= 1 << 16; alignment *= 2) {
		free(block);
		check(!posix_memalign((void **)&block, alignment, 100));
		check(!((uintptr_t)block % alignment));
	}
	for (int i = 0; i < 3000; i++) {
		free(block);
		block = calloc(100, 1);
		check(!block[0] && !block[99]);
	}
	check(!calloc(SIZE_MAX / 3, usable + 1) && errno == ENOMEM);
}

static void temporary_files(void)
{
	char directory[] = "tmpXXXXXX", file[] = "tmpXXXXXX.txt";

	check(mkdtemp(directory) && !rmdir(directory));
	check(mkstemps(file, 4) >= 0 && !unlink(file));
	check(!fclose(tmpfile()));
}

#define CASE(name) { #name, name }

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = {
	CASE(time_and_chance), CASE(children), CASE(job_control), CASE(signals_while_computing),
	CASE(signals_while_waiting), CASE(signals_of_its_own), CASE(sockets),
	CASE(passed_descriptor), CASE(bad_arguments), CASE(large_write), CASE(heap),
	CASE(temporary_files),
};

/* Sends a file through a mapping, in one call. */
static int send_mapped(const char *path)
{
	int file = open(path, O_RDONLY);
	off_t size = lseek(file, 0, SEEK_END);

	return write(STDOUT_FILENO, mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0), size) != size;
}

int main(int argc, char **argv)
{
	int count = 0;

	if (argc == 3 && !strcmp(argv[1], "send_mapped"))
		return send_mapped(argv[2]);
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		if (argc < 2 || !strcmp(argv[1], cases[i].name)) {
			cases[i].run();
			count++;
		}
	}
	printf("%d right\n", count);
	return !count;
}
