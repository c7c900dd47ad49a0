// SPDX-License-Identifier: GPL-2.0
/* Calls that write one buffer, or gather several. */
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "calls.h"

static void make_pwrite(void)
{
	check(pwrite(sender, parts->iov_base, size, 0) == (ssize_t)size);
}

static void make_pwritev(void)
{
	check(pwritev(sender, parts, count, 0) == (ssize_t)total);
}

static void make_write(void)
{
	check(write(sender, parts->iov_base, size) == (ssize_t)size);
}

static void make_writev(void)
{
	check(writev(sender, parts, count) == (ssize_t)total);
}

static void make_send(void)
{
	check(send(sender, parts->iov_base, size, 0) == (ssize_t)size);
}

static void make_sendto(void)
{
	check(sendto(sender, parts->iov_base, size, 0, (struct sockaddr *)&udp_address,
		     sizeof(udp_address)) == (ssize_t)size);
}

static void make_sendmsg(void)
{
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = count };

	check(sendmsg(sender, &message, 0) == (ssize_t)total);
}

static void open_scattered_file(void)
{
	scatter_parts();
	open_file();
}

static void open_scattered_pipe(void)
{
	scatter_parts();
	open_pipe();
}

const struct call transfer_calls[] = {
	{ "pwrite", open_file, NULL, make_pwrite, verify_file },
	{ "pwritev", open_file, NULL, make_pwritev, verify_file },
	{ "pwritev-scattered", open_scattered_file, NULL, make_pwritev, verify_file },
	{ "pipe", open_pipe, NULL, make_write, drain_channel },
	{ "writev", open_pipe, NULL, make_writev, drain_channel },
	{ "writev-scattered", open_scattered_pipe, NULL, make_writev, drain_channel },
	{ "unix", open_unix_stream, NULL, make_send, drain_channel },
	{ "sendmsg", open_unix_stream, NULL, make_sendmsg, drain_channel },
	{ "dgram", open_unix_datagram, NULL, make_send, drain_channel },
	{ "tcp", open_tcp, NULL, make_send, drain_channel },
	{ "udp", open_udp, NULL, make_sendto, drain_channel },
	{ },
};
