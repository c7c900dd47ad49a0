// SPDX-License-Identifier: GPL-2.0
/* Netlink messages: a request that the kernel answers, and data for another socket. */
#include <linux/rtnetlink.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "calls.h"

static struct sockaddr_nl destination = { .nl_family = AF_NETLINK };

static void send_message(struct iovec *part)
{
	struct msghdr message = {
		.msg_name = &destination,
		.msg_namelen = sizeof(destination),
		.msg_iov = part,
		.msg_iovlen = 1,
	};

	check(sendmsg(sender, &message, 0) == (ssize_t)part->iov_len);
}

/* No subsystem reads these messages, so the call does little but copy them. */
static void open_pair(void)
{
	socklen_t length = sizeof(destination);

	set_ends(socket(AF_NETLINK, SOCK_RAW, NETLINK_USERSOCK),
		 socket(AF_NETLINK, SOCK_RAW, NETLINK_USERSOCK));
	check(!bind(receiver, (struct sockaddr *)&destination, length));
	check(!getsockname(receiver, (struct sockaddr *)&destination, &length));
}

static void make_send(void)
{
	send_message(parts);
}

/* What `ip route get 127.0.0.1` asks. */
static struct {
	struct nlmsghdr header;
	struct rtmsg route;
	struct rtattr attribute;
	in_addr_t address;
} request = {
	.header = { sizeof(request), RTM_GETROUTE, NLM_F_REQUEST, 0, 0 },
	.route = { .rtm_family = AF_INET, .rtm_dst_len = 32 },
	.attribute = { RTA_LENGTH(sizeof(in_addr_t)), RTA_DST },
};

static void open_routing(void)
{
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);

	set_ends(fd, fd);
	request.address = htonl(INADDR_LOOPBACK);
}

static void make_request(void)
{
	send_message(&(struct iovec) { &request, sizeof(request) });
}

static void verify_replies(void)
{
	struct {
		struct nlmsghdr header;
		struct rtmsg route;
	} reply;

	for (size_t i = 0; i < batch; i++) {
		check(recv(receiver, &reply, sizeof(reply), 0) == sizeof(reply));
		check(reply.header.nlmsg_type == RTM_NEWROUTE && reply.route.rtm_type == RTN_LOCAL);
	}
}

const struct call netlink_calls[] = {
	{ "netlink", open_pair, NULL, make_send, drain_channel },
	{ "netlink-route", open_routing, NULL, make_request, verify_replies },
	{ },
};
