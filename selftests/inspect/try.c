// SPDX-License-Identifier: GPL-2.0
/*
 * inspect_try CALL [ARGUMENT]: makes one kind of system call, for the tests of
 * the example supervisor, and prints "ok" or the name of its errno.
 *
 * The network calls go to a socket that this program has bound itself, on
 * 127.0.0.1 at the port given, or at the Unix address given.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/openat2.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/lib.h"

static union {
	struct sockaddr any;
	struct sockaddr_in in;
	struct sockaddr_un un;
} peer;
static socklen_t peer_len;

/* Binds the peer, and returns another socket with which to reach it. */
static int client_of(const char *name, int type)
{
	int server, client;

	if (*name == '/' || *name == '@') {
		peer.un.sun_family = AF_UNIX;
		snprintf(peer.un.sun_path, sizeof(peer.un.sun_path), "%s", name);
		peer_len = SUN_LEN(&peer.un);
		if (*name == '@')
			peer.un.sun_path[0] = '\0';
	} else {
		peer.in.sin_family = AF_INET;
		peer.in.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
		peer.in.sin_port = htons(atoi(name));
		peer_len = sizeof(peer.in);
	}
	server = socket(peer.any.sa_family, type, 0);
	client = socket(peer.any.sa_family, type, 0);
	if (client < 0 || bind(server, &peer.any, peer_len) ||
	    (type == SOCK_STREAM && listen(server, 1)))
		ff_die("cannot listen on %s", name);
	return client;
}

static long try_network(const char *call, const char *name)
{
	bool stream = !strcmp(call, "connect") || !strcmp(call, "fastopen");
	int fd = client_of(name, stream ? SOCK_STREAM : SOCK_DGRAM);
	struct mmsghdr messages[] = {
		{ .msg_hdr = {} },
		{ .msg_hdr = { .msg_name = &peer, .msg_namelen = peer_len } },
	};

	if (!strcmp(call, "connect"))
		return connect(fd, &peer.any, peer_len);
	if (!strcmp(call, "fastopen"))
		return sendto(fd, "x", 1, MSG_FASTOPEN, &peer.any, peer_len);
	if (!strcmp(call, "sendto"))
		return sendto(fd, "x", 1, 0, &peer.any, peer_len);
	if (!strcmp(call, "sendmsg"))
		return sendmsg(fd, &messages[1].msg_hdr, 0);
	if (!strcmp(call, "sendmmsg")) {
		/* Only the second message has an address. Allowed, the first one fails. */
		return sendmmsg(fd, messages, 2, 0);
	}
	ff_die("unknown call %s", call);
}

static long reap(long pid)
{
	if (!pid)
		_exit(0);
	return pid < 0 ? pid : ff_wait(pid);
}

static void on_alarm(int signal)
{
}

/* Makes checked calls while a timer runs whose handler lacks SA_RESTART. */
static long under_signals(const char *path, unsigned long calls)
{
	const struct timeval period = { .tv_usec = 2000 };

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
	while (calls--) {
		int fd = open(path, O_RDONLY);

		if (fd < 0)
			return fd;
		close(fd);
	}
	return 0;
}

/* Installs a filter that allows everything, and keeps its listener open across execve(). */
static long with_listener(void)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	int fd = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
			 &(struct sock_fprog){ 1, &allow });

	return fd < 0 ? fd : fcntl(fd, F_SETFD, 0);
}

#ifdef __x86_64__
static long i386_getpid(void)
{
	long ret = 20;

	asm volatile("int $0x80" : "+a"(ret) : : "memory");
	return ret;
}
#endif

static long try(const char *call, char *arg)
{
	unsigned long number = strtoul(arg, NULL, 0);
	struct clone_args clone_args = { .flags = number, .exit_signal = SIGCHLD };
	char *argv[3] = { arg, "nothing", NULL };
	struct open_how how = {};

	if (!strcmp(call, "nothing"))
		return 0;
	if (!strcmp(call, "openat"))
		return syscall(SYS_openat, AT_FDCWD, arg, O_RDONLY);
	if (!strcmp(call, "openat_null"))
		return syscall(SYS_openat, AT_FDCWD, NULL, O_RDONLY);
	if (!strcmp(call, "openat2"))
		return syscall(SYS_openat2, AT_FDCWD, arg, &how, sizeof(how));
	if (!strcmp(call, "execve"))
		return syscall(SYS_execve, arg, argv, environ);
	if (!strcmp(call, "execveat"))
		return syscall(SYS_execveat, AT_FDCWD, arg, argv, environ, 0);
	if (!strcmp(call, "fexecve"))
		return syscall(SYS_execveat, open(arg, O_PATH), "", argv, environ, AT_EMPTY_PATH);
	if (!strcmp(call, "clone"))
		return reap(syscall(SYS_clone, number | SIGCHLD, 0, 0, 0, 0));
	if (!strcmp(call, "clone3"))
		return reap(syscall(SYS_clone3, &clone_args, sizeof(clone_args)));
	if (!strcmp(call, "unshare"))
		return syscall(SYS_unshare, number);
	if (!strcmp(call, "signalled"))
		return under_signals(arg, 2000);
	if (!strcmp(call, "forever"))
		return under_signals(arg, -1UL);
	if (!strcmp(call, "listening"))
		return with_listener() ?: execl(arg, arg, "/bin/true", NULL);
	if (!strcmp(call, "disconnect"))
		return connect(socket(AF_INET, SOCK_DGRAM, 0), &peer.any, sizeof(peer.in));
	if (!strcmp(call, "send_unspecified"))
		return sendto(socket(AF_INET, SOCK_DGRAM, 0), "x", 1, 0, &peer.any, sizeof(peer.in));
	if (!strcmp(call, "connect_absent"))
		return connect(socket(AF_UNIX, SOCK_STREAM, 0),
			       (void *)&(struct sockaddr_un){ AF_UNIX, "/nowhere" }, sizeof(peer.un));
	/* The argument is DOMAIN << 16 | TYPE << 8 | PROTOCOL. */
	if (!strcmp(call, "socket"))
		return socket(number >> 16, (number >> 8 & 0xff) | SOCK_CLOEXEC, number & 0xff);
	if (!strcmp(call, "raw_socket"))
		return socket(AF_INET, SOCK_RAW, IPPROTO_UDP);
	if (!strcmp(call, "listener"))
		return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
			       SECCOMP_FILTER_FLAG_NEW_LISTENER, NULL);
	if (!strcmp(call, "tiocsti"))
		return syscall(SYS_ioctl, -1, TIOCSTI | 1UL << 32, NULL);
#ifdef __x86_64__
	if (!strcmp(call, "open"))
		return syscall(SYS_open, arg, O_RDONLY);
	if (!strcmp(call, "creat"))
		return syscall(SYS_creat, arg, 0600);
	if (!strcmp(call, "i386"))
		return i386_getpid();
	if (!strcmp(call, "x32"))
		return syscall(__X32_SYSCALL_BIT | SYS_getpid);
#endif
	/* With these arguments, a call that the filter lets through fails harmlessly. */
	if (!strcmp(call, "number"))
		return syscall(number, -1L, -1L, -1L, -1L, -1L, -1L);
	return try_network(call, arg);
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		fputs("usage: inspect_try CALL [ARGUMENT]\n", stderr);
		return 2;
	}
	puts(try(argv[1], argv[2] ?: "") < 0 ? strerrorname_np(errno) : "ok");
	return 0;
}
