// SPDX-License-Identifier: GPL-2.0
/* Writes to another process, which counts the bytes that arrive. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "workload.h"

#define MESSAGE_SIZE 128
#define HEADER_SIZE 16
#define BURST 64
#define READ_SIZE 65536

static int out;
static char *buffer;
static size_t write_size;

static void read_exactly(int in, char *scratch, size_t size)
{
	while (size) {
		ssize_t got = read(in, scratch, size < READ_SIZE ? size : READ_SIZE);

		check(got >= 0);
		if (!got)
			_exit(0);
		size -= got;
	}
}

/*
 * Answers each @size bytes on @in with one byte on @reply, until end of file.
 * The writer waits for that byte, so lost data would stop the row.
 */
static pid_t start_reader(int in, int reply, size_t size)
{
	pid_t pid = fork();
	char *scratch;

	check(pid >= 0);
	if (pid) {
		close(in);
		return pid;
	}
	close(out);
	scratch = touched_buffer(READ_SIZE);
	for (;;) {
		read_exactly(in, scratch, size);
		check(write(reply, "", 1) == 1);
	}
}

static int replies[2];

static void await_reply(void)
{
	char byte;

	check(read(replies[0], &byte, 1) == 1);
}

static void time_stream(int in, void (*step)(void), unsigned long steps, size_t step_size,
			double units_per_step)
{
	pid_t reader;

	check(!pipe(replies));
	reader = start_reader(in, replies[1], step_size);
	close(replies[1]);
	time_runs(step, steps, units_per_step);
	close(out);
	wait_for_success(reader);
}

static void send_burst(void)
{
	const struct iovec parts[] = {
		{ buffer, HEADER_SIZE },
		{ buffer + MESSAGE_SIZE, MESSAGE_SIZE - HEADER_SIZE },
	};

	for (int i = 0; i < BURST; i++)
		check(writev(out, parts, 2) == MESSAGE_SIZE);
	await_reply();
}

/* The cost of one 128-byte message: a header and a body, sent at once over TCP. */
void run_writev(char **args)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	int listener = socket(AF_INET, SOCK_STREAM, 0), in, on = 1;
	socklen_t length = sizeof(address);

	check(listener >= 0);
	check(!bind(listener, (struct sockaddr *)&address, length));
	check(!getsockname(listener, (struct sockaddr *)&address, &length));
	check(!listen(listener, 1));
	out = socket(AF_INET, SOCK_STREAM, 0);
	check(!connect(out, (struct sockaddr *)&address, length));
	check(!setsockopt(out, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	in = accept(listener, NULL, NULL);
	check(in >= 0);

	buffer = touched_buffer(2 * MESSAGE_SIZE);
	time_stream(in, send_burst, parse_count(args[0]), BURST * MESSAGE_SIZE, BURST);
}

static void write_once(void)
{
	check(write(out, buffer, write_size) == (ssize_t)write_size);
	await_reply();
}

/* The cost of a KiB written to a pipe, in writes of the given size. */
void run_pipe(char **args)
{
	int ends[2];

	check(!pipe(ends));
	out = ends[1];
	write_size = parse_count(args[1]);
	buffer = touched_buffer(write_size);
	time_stream(ends[0], write_once, parse_count(args[0]), write_size, write_size / 1024.0);
}
