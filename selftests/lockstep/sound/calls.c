// SPDX-License-Identifier: GPL-2.0
/* Children, sockets and arguments that are large or bad. */
#include <netinet/in.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "sound.h"

CASE(children)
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

CASE(sockets)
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

CASE(passed_descriptor)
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

CASE(bad_arguments)
{
	char *nothing = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[5000] = {};
	int ends[2];

	check(!pipe(ends) && write(ends[1], nothing, 1) < 0 && errno == EFAULT);
	check(open(memset(path, 'x', sizeof(path) - 1), O_RDONLY) < 0 && errno == ENAMETOOLONG);
	check(mmap(NULL, 1, PROT_READ, MAP_PRIVATE, 999, 0) == MAP_FAILED && errno == EBADF);
}

CASE(large_write)
{
	size_t size = 8 << 20;

	show(calloc(1, size), size);
}
