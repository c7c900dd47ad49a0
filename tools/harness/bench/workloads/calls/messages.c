// SPDX-License-Identifier: GPL-2.0
/* UDP datagrams, each with its header and its address, as a server handles them. */
#include <netinet/in.h>
#include <sys/socket.h>

#include "calls.h"

static struct mmsghdr messages[MAX_IN_FLIGHT];
static struct sockaddr_in addresses[MAX_IN_FLIGHT];

static void open_messages(void)
{
	check(batch * count <= MAX_IN_FLIGHT);
	open_udp();
	for (size_t i = 0; i < count; i++) {
		addresses[i] = udp_address;
		messages[i].msg_hdr = (struct msghdr) {
			.msg_name = &addresses[i],
			.msg_namelen = sizeof(addresses[i]),
			.msg_iov = &parts[i],
			.msg_iovlen = 1,
		};
	}
}

static void make_sendmmsg(void)
{
	check(sendmmsg(sender, messages, count, 0) == (int)count);
}

static void make_recvmmsg(void)
{
	check(recvmmsg(receiver, messages, count, 0, NULL) == (int)count);
}

/* The kernel fetches msg_namelen twice. */
static void make_recvmsg(void)
{
	check(recvmsg(receiver, &messages->msg_hdr, 0) == (ssize_t)size);
}

const struct call message_calls[] = {
	{ "sendmmsg", open_messages, NULL, make_sendmmsg, drain_channel },
	{ "recvmmsg", open_messages, fill_channel, make_recvmmsg, verify_parts },
	{ "recvmsg", open_messages, fill_channel, make_recvmsg, verify_parts },
	{ },
};
