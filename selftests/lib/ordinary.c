// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "ordinary.h"

#define EXEC_NAME	"sum-arguments"
#define MAX_MESSAGES	128
#define MAX_DATAGRAM	200
#define MAX_PART	256
#define MAX_ARGUMENTS	20000

static char text[UIO_MAXIOV * MAX_PART], arrived[sizeof(text)];

static uint64_t sum(uint64_t hash, const void *bytes, size_t len)
{
	for (const uint8_t *byte = bytes; len--; byte++)
		hash = (hash + *byte + 1) * 0x100000001b3;
	return hash;
}

static size_t up_to(size_t most)
{
	return 1 + random() % most;
}

static void expect(long got, long wanted, const char *what)
{
	if (got != wanted)
		ff_die("%s gave %ld, not %ld", what, got, wanted);
}

/* The kernel writes lengths and addresses all over the headers that it has fetched. */
static uint64_t batch_of_datagrams(void)
{
	static struct sockaddr_storage from[MAX_MESSAGES];
	static struct mmsghdr messages[MAX_MESSAGES];
	static struct iovec parts[MAX_MESSAGES];
	struct sockaddr_in to = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int rx = socket(AF_INET, SOCK_DGRAM, 0), tx = socket(AF_INET, SOCK_DGRAM, 0);
	int count = MAX_MESSAGES / 4 + up_to(MAX_MESSAGES * 3 / 4);
	socklen_t len = sizeof(to);
	uint64_t hash = 0;

	expect(bind(rx, (void *)&to, len) || getsockname(rx, (void *)&to, &len), 0, "bind");
	for (int i = 0; i < count; i++) {
		parts[i] = (struct iovec){ text + up_to(sizeof(text) / 2), up_to(MAX_DATAGRAM) };
		messages[i].msg_hdr = (struct msghdr){ &to, len, &parts[i], 1 };
	}
	expect(sendmmsg(tx, messages, count, 0), count, "sendmmsg");
	for (int i = 0; i < count; i++) {
		parts[i] = (struct iovec){ arrived + i * MAX_DATAGRAM, MAX_DATAGRAM };
		messages[i].msg_hdr = (struct msghdr){ &from[i], sizeof(from[i]), &parts[i], 1 };
	}
	expect(recvmmsg(rx, messages, count, 0, NULL), count, "recvmmsg");
	for (int i = 0; i < count; i++)
		hash = sum(hash + messages[i].msg_hdr.msg_namelen, parts[i].iov_base,
			   messages[i].msg_len);
	close(rx);
	close(tx);
	return hash;
}

static uint64_t gathered_write(void)
{
	static struct iovec parts[UIO_MAXIOV];
	int file = memfd_create("gathered", 0), count = up_to(UIO_MAXIOV);
	size_t size = 0;

	for (int i = 0; i < count; i++) {
		parts[i] = (struct iovec){ text + up_to(sizeof(text) - MAX_PART), up_to(MAX_PART) };
		size += parts[i].iov_len;
	}
	expect(writev(file, parts, count), size, "writev");
	expect(pread(file, arrived, sizeof(arrived), 0), size, "pread");
	close(file);
	return sum(0, arrived, size);
}

static uint64_t large_poll(void)
{
	static struct pollfd fds[1024];
	int count = up_to(ARRAY_SIZE(fds)), ends[2], ready;

	expect(pipe(ends), 0, "pipe");
	for (int i = 0; i < count; i++)
		fds[i] = (struct pollfd){ ends[random() % 2], POLLIN | POLLOUT };
	ready = poll(fds, count, 0);
	close(ends[0]);
	close(ends[1]);
	for (int i = 0; i < count; i++)
		arrived[i] = fds[i].revents;
	return sum(ready, arrived, count);
}

/* The new program writes a checksum of its arguments to its standard output. */
static uint64_t long_command_line(void)
{
	static char *argv[MAX_ARGUMENTS + 2] = { EXEC_NAME };
	int count = up_to(MAX_ARGUMENTS), ends[2];
	uint64_t hash;
	pid_t child;

	expect(pipe(ends), 0, "pipe");
	child = fork();
	if (!child) {
		for (int i = 1; i <= count; i++) {
			argv[i] = text + i * 12;
			argv[i][up_to(11)] = '\0';
		}
		dup2(ends[1], STDOUT_FILENO);
		execv("/proc/self/exe", argv);
		_exit(1);
	}
	close(ends[1]);
	expect(ff_wait(child), 0, "execve");
	expect(read(ends[0], &hash, sizeof(hash)), sizeof(hash), "read");
	close(ends[0]);
	return hash;
}

bool ordinary_executed(int argc, char **argv)
{
	uint64_t hash = argc;

	if (strcmp(argv[0], EXEC_NAME))
		return false;
	for (int i = 1; i < argc; i++)
		hash = sum(hash, argv[i], strlen(argv[i]) + 1);
	expect(write(STDOUT_FILENO, &hash, sizeof(hash)), sizeof(hash), "write");
	return true;
}

static const struct {
	const char *name;
	uint64_t (*make)(void);
} kinds[] = {
	{ "sendmmsg and recvmmsg", batch_of_datagrams },
	{ "writev", gathered_write },
	{ "poll", large_poll },
	{ "execve", long_command_line },
};

uint64_t ordinary_call(int nr, unsigned int seed)
{
	srandom(seed * 1000 + nr);
	for (size_t i = 0; !text[sizeof(text) - 1]; i++)
		text[i] = 'a' + random() % 26;
	return kinds[nr % ARRAY_SIZE(kinds)].make();
}

const char *ordinary_name(int nr)
{
	return kinds[nr % ARRAY_SIZE(kinds)].name;
}
