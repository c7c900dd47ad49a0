// SPDX-License-Identifier: GPL-2.0
/* Files, pipes and sockets, with both ends in this process. */
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "calls.h"

int sender, receiver;
struct sockaddr_in udp_address;

/* Writes then go to pages that exist: the cheapest case, in which overhead shows most. */
static void clear_file(void)
{
	memset(scratch, 0, total);
	check(pwrite(sender, scratch, total, 0) == (ssize_t)total);
}

void open_file(void)
{
	sender = open("file", O_RDWR | O_CREAT | O_TRUNC, 0600);
	check(sender >= 0);
	receiver = sender;
	clear_file();
}

void fill_file(void)
{
	check(pwrite(sender, expected, total, 0) == (ssize_t)total);
}

void verify_file(void)
{
	check(pread(receiver, scratch, total, 0) == (ssize_t)total);
	check(!memcmp(scratch, expected, total));
	clear_file();
}

/* Nobody else serves either end, so a call that would wait must fail. */
void set_ends(int in, int out)
{
	receiver = in;
	sender = out;
	check(!fcntl(receiver, F_SETFL, O_NONBLOCK));
	check(!fcntl(sender, F_SETFL, O_NONBLOCK));
}

void open_pipe(void)
{
	int ends[2];

	check(!pipe(ends));
	set_ends(ends[0], ends[1]);
}

static void open_unix(int type)
{
	int ends[2];

	check(!socketpair(AF_UNIX, type, 0, ends));
	set_ends(ends[0], ends[1]);
}

void open_unix_stream(void)
{
	open_unix(SOCK_STREAM);
}

void open_unix_datagram(void)
{
	open_unix(SOCK_DGRAM);
}

static int bind_to_loopback(int type, struct sockaddr_in *address)
{
	int fd = socket(AF_INET, type, 0);
	socklen_t length = sizeof(*address);

	*address = (struct sockaddr_in) {
		.sin_family = AF_INET,
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	check(fd >= 0);
	check(!bind(fd, (struct sockaddr *)address, length));
	check(!getsockname(fd, (struct sockaddr *)address, &length));
	return fd;
}

void open_tcp(void)
{
	struct sockaddr_in address;
	int listener = bind_to_loopback(SOCK_STREAM, &address), on = 1;
	int out = socket(AF_INET, SOCK_STREAM, 0);

	check(!listen(listener, 1));
	check(!connect(out, (struct sockaddr *)&address, sizeof(address)));
	check(!setsockopt(out, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	set_ends(accept(listener, NULL, NULL), out);
}

/* The sender is connected, so a call can name the address or leave it out. */
void open_udp(void)
{
	set_ends(bind_to_loopback(SOCK_DGRAM, &udp_address), socket(AF_INET, SOCK_DGRAM, 0));
	check(!connect(sender, (struct sockaddr *)&udp_address, sizeof(udp_address)));
}

/* Sends what a batch will receive, a part at a time. */
void fill_channel(void)
{
	for (size_t i = 0; i < batch * count; i++)
		check(write(sender, expected + i % count * size, size) == (ssize_t)size);
}

/* Receives all that a batch has sent. */
void drain_channel(void)
{
	for (size_t i = 0; i < batch; i++) {
		for (size_t done = 0; done < total;) {
			ssize_t got = read(receiver, scratch + done, total - done);

			check(got > 0);
			done += got;
		}
		check(!memcmp(scratch, expected, total));
	}
}
