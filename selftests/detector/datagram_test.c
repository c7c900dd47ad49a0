// SPDX-License-Identifier: GPL-2.0
/* Sending one buffer twice in a call is no double fetch, on any kind of socket. */
#include <linux/if_packet.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netinet/ip_icmp.h>
#include <sys/socket.h>

#include "lib/controls.h"
#include "lib/harness.h"

/* Both are set aside for experiments. */
#define IP_EXPERIMENT	253
#define ETH_EXPERIMENT	0x88b5

#define PORT		9

static const struct kind {
	const char *name;
	int family;
	int type;
	int protocol;
	int flags;
	/* The kernel parses this much, so each message has a header of its own. */
	size_t header;
	uint8_t first_byte;
} kinds[] = {
	{ "Unix datagram", AF_UNIX, SOCK_DGRAM },
	{ "Unix seqpacket", AF_UNIX, SOCK_SEQPACKET },
	{ "UDP", AF_INET, SOCK_DGRAM },
	{ "corked UDP", AF_INET, SOCK_DGRAM, .flags = MSG_MORE },
	{ "UDP-Lite", AF_INET, SOCK_DGRAM, IPPROTO_UDPLITE },
	{ "raw IP", AF_INET, SOCK_RAW, IP_EXPERIMENT },
	{ "ping", AF_INET, SOCK_DGRAM, IPPROTO_ICMP, .header = 8, .first_byte = ICMP_ECHO },
	{ "packet", AF_PACKET, SOCK_DGRAM },
	{ "raw packet", AF_PACKET, SOCK_RAW, .header = ETH_HLEN },
};

FIXTURE(datagram) {
	char *buf;
	int log;
};

/* The sockets live in a network of their own, which has only a loopback device. */
FIXTURE_SETUP(datagram)
{
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };

	ASSERT_EQ(0, unshare(CLONE_NEWNET));
	ASSERT_EQ(0, ioctl(socket(AF_INET, SOCK_DGRAM, 0), SIOCSIFFLAGS, &loopback));
	ASSERT_EQ(0, ff_write_file("/proc/sys/net/ipv4/ping_group_range", "0 0"));
	self->buf = ff_map(FF_BUF_SIZE);
	ff_mount_debug();
	/* Other programs make double fetches of their own. */
	ff_freeze_bystanders();
	ASSERT_EQ(0, ff_reload("mode=detect report=all"));
	self->log = ff_log_mark();
}

FF_UNLOADING_TEARDOWN(datagram);

/* Opens a socket that sends to itself, or to its peer in fds[1]. */
static void open_socket(const struct kind *kind, int fds[2])
{
	union {
		struct sockaddr any;
		struct sockaddr_in in;
		struct sockaddr_ll link;
	} to = {};

	if (kind->family == AF_UNIX) {
		if (socketpair(AF_UNIX, kind->type, 0, fds))
			ff_die("cannot open a %s socket", kind->name);
		return;
	}
	if (kind->family == AF_INET)
		to.in = (struct sockaddr_in){ AF_INET, htons(PORT), { htonl(INADDR_LOOPBACK) } };
	else
		to.link = (struct sockaddr_ll){ AF_PACKET, htons(ETH_EXPERIMENT), 1 };
	fds[0] = socket(kind->family, kind->type, kind->protocol);
	fds[1] = -1;
	if (bind(fds[0], &to.any, sizeof(to)) ||
	    (kind->family != AF_PACKET && connect(fds[0], &to.any, sizeof(to))))
		ff_die("cannot open a %s socket", kind->name);
}

/* One call sends two messages, and each has the buffer in it twice. */
static void send_twice(const struct kind *kind, char *buf, size_t len)
{
	uint8_t headers[2][ETH_HLEN] = { { kind->first_byte }, { kind->first_byte } };
	struct mmsghdr messages[2] = {};
	struct iovec iov[2][3];
	int fds[2];

	for (int i = 0; i < 2; i++) {
		iov[i][0] = (struct iovec){ headers[i], kind->header };
		iov[i][1] = (struct iovec){ buf, len };
		iov[i][2] = iov[i][1];
		messages[i].msg_hdr = (struct msghdr){ .msg_iov = iov[i], .msg_iovlen = 3 };
	}
	open_socket(kind, fds);
	if (sendmmsg(fds[0], messages, 2, kind->flags) != 2 ||
	    messages[1].msg_len != kind->header + 2 * len)
		ff_die("cannot send %zu bytes twice on a %s socket", len, kind->name);
	close(fds[0]);
	close(fds[1]);
}

TEST_F(datagram, sent_twice_is_silent)
{
	static const size_t sizes[] = { 16, 1000, 8192 };
	char *log;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		/* Linux 7.3 has no UDP-Lite. */
		if (kinds[i].protocol == IPPROTO_UDPLITE && ff_linux_major() >= 7)
			continue;
		for (size_t j = 0; j < ARRAY_SIZE(sizes); j++) {
			long long before = ff_stat("double_fetches"), after;

			send_twice(&kinds[i], self->buf, sizes[j]);
			after = ff_stat("double_fetches");
			EXPECT_EQ(before, after)
				TH_LOG("%s, %zu bytes", kinds[i].name, sizes[j]);
		}
	}
	log = ff_log_since(self->log);
	EXPECT_EQ(0, ff_count(log, FF_TITLE))
		TH_LOG("the pairs are:\n%s", ff_debug_file("pairs"));
}

/* The control: the kernel does parse an address, even one that the message also sends. */
TEST_F(datagram, address_that_is_sent_is_reported)
{
	struct sockaddr_in to = { AF_INET, htons(PORT), { htonl(INADDR_LOOPBACK) } };
	struct iovec part = { &to, sizeof(to) };
	struct mmsghdr message = { { &to, sizeof(to), &part, 1 } };
	char *log;

	ASSERT_EQ(1, sendmmsg(socket(AF_INET, SOCK_DGRAM, 0), &message, 1, 0));
	log = ff_log_since(self->log);
	EXPECT_EQ(1, ff_count(log, FF_TITLE));
}

TEST_HARNESS_MAIN
