// SPDX-License-Identifier: GPL-2.0
/*
 * Something to watch.
 *
 *   workload             makes the same calls each time, with inputs and outputs of many sizes
 *   workload race CALLS  opens a path that a thread flips between /dev/null and /dev/null~
 */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define FILE_NAME	"/dev/shm/watched"
#define ARGUMENTS	15
#define ARGUMENT_SIZE	1000

static char sent[1 << 20], received[1 << 20], path[] = "/dev/null\0";

static long check(long result)
{
	if (result < 0)
		err(1, "a call failed");
	return result;
}

static void files(void)
{
	static const size_t sizes[] = { 1, 64, 4095, 4096, 70000, sizeof(sent) };
	struct iovec parts[] = { { sent, 10 }, { sent + 5000, 9000 } };
	int fd = check(open(FILE_NAME, O_RDWR | O_CREAT | O_TRUNC, 0600));

	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
		check(pwrite(fd, sent + i * (sizes[i] < sizeof(sent)), sizes[i], 0));
		check(pread(fd, received, sizes[i], 0));
	}
	check(writev(fd, parts, 2));
	check(write(fd, sent + 7, 20000));
	check(read(fd, received, 20000));
	check(readlink("/proc/self/fd/3", received, 100));
	close(fd);
	check(unlink(FILE_NAME));
	open(FILE_NAME, O_RDONLY);
}

/* Each of these has outputs among its inputs. */
static void sockets(int type)
{
	struct iovec out = { sent + type, 30000 }, in = { received, sizeof(received) };
	struct msghdr message = { .msg_iov = &out, .msg_iovlen = 1 };
	struct pollfd ready[2] = { { .events = POLLIN }, { .events = POLLIN } };
	socklen_t len = 64;
	int fds[2];

	check(socketpair(AF_UNIX, type, 0, fds));
	ready[0].fd = fds[0];
	ready[1].fd = fds[1];
	check(sendmsg(fds[0], &message, 0));
	check(poll(ready, 2, 0));
	message = (struct msghdr){ .msg_iov = &in, .msg_iovlen = 1, .msg_controllen = 64,
				   .msg_control = received + 65536 };
	check(recvmsg(fds[1], &message, 0));
	check(getsockopt(fds[0], SOL_SOCKET, SO_TYPE, received, &len));
	close(fds[0]);
	close(fds[1]);
}

static void execute(char *self)
{
	static char arguments[ARGUMENTS][ARGUMENT_SIZE];
	char *argv[ARGUMENTS + 2] = { self };

	for (int i = 0; i < ARGUMENTS; i++)
		argv[i + 1] = memset(arguments[i], 'A' + i, ARGUMENT_SIZE - 1);
	check(execve(self, argv, (char *[]){ "WATCHED=yes", NULL }));
}

static void run_on(int cpu)
{
	cpu_set_t set = {};

	CPU_SET(cpu, &set);
	check(sched_setaffinity(0, sizeof(set), &set));
}

static void *flip(void *unused)
{
	run_on(1);
	for (char last = 0;; last ^= '~')
		__atomic_store_n(&path[sizeof(path) - 2], last, __ATOMIC_RELAXED);
	return NULL;
}

static void race(long calls)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, flip, NULL))
		errx(1, "cannot start a thread");
	while (!__atomic_load_n(&path[sizeof(path) - 2], __ATOMIC_RELAXED))
		sched_yield();
	while (calls--) {
		int fd = openat(AT_FDCWD, path, O_RDONLY);

		if (fd >= 0)
			close(fd);
	}
}

int main(int argc, char **argv)
{
	if (argc == ARGUMENTS + 1)
		return 0;
	/* A tracer cannot read a page that is not resident, with the module or without. */
	check(mlockall(MCL_CURRENT));
	run_on(0);
	if (argc == 3) {
		race(atol(argv[2]));
		return 0;
	}
	for (size_t i = 0; i < sizeof(sent); i++)
		sent[i] = 'a' + i * i % 23;
	files();
	sockets(SOCK_STREAM);
	sockets(SOCK_DGRAM);
	execute(argv[0]);
}
