// SPDX-License-Identifier: GPL-2.0
/* Each kind of socket that has a payload mark is sent one buffer twice. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/if_alg.h>
#include <linux/if_packet.h>
#include <linux/netlink.h>
#include <linux/tls.h>
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <linux/vm_sockets.h>

#include "sites/sites.h"

#define LEN		100
#define PORT		9
#define IP_EXPERIMENT	253
#define IP_L2TP		115
#define FAR_ADDRESS	"192.0.2.2"

static struct sockaddr_in inet_address(const char *text)
{
	return (struct sockaddr_in){ AF_INET, htons(PORT), { inet_addr(text) } };
}

static void listen_at(int protocol, const void *address, socklen_t len)
{
	const struct sockaddr *at = address;
	int listener = MUST(socket(at->sa_family, SOCK_STREAM, protocol));

	MUST(bind(listener, at, len));
	MUST(listen(listener, 1));
}

static int connect_to(int type, int protocol, const void *address, socklen_t len)
{
	const struct sockaddr *to = address;
	int fd = MUST(socket(to->sa_family, type, protocol));

	MUST(connect(fd, to, len));
	return fd;
}

static int stream(int protocol)
{
	struct sockaddr_in at = inet_address("127.0.0.1");

	listen_at(protocol, &at, sizeof(at));
	return connect_to(SOCK_STREAM, protocol, &at, sizeof(at));
}

/* Loopback cannot copy past the CPU's cache, so the peer has a network of its own. */
static int uncached_stream(void)
{
	int near = MUST(open("/proc/self/ns/net", O_RDONLY));
	struct sockaddr_in at = inet_address(FAR_ADDRESS);

	MUST(dup2(near, 9));
	MUST(unshare(CLONE_NEWNET));
	shell("ip link add far up type veth peer name near netns /proc/self/fd/9");
	shell("ip address add " FAR_ADDRESS "/24 dev far");
	listen_at(0, &at, sizeof(at));
	MUST(setns(near, CLONE_NEWNET));
	shell("ip address add 192.0.2.1/24 dev near && ip link set near up");
	shell("ethtool --features near tx-nocache-copy on");
	return connect_to(SOCK_STREAM, 0, &at, sizeof(at));
}

static int set_option(int fd, int name, int value)
{
	MUST(setsockopt(fd, SOL_TCP, name, &value, sizeof(value)));
	return fd;
}

static int with_tls(int fd)
{
	struct tls12_crypto_info_aes_gcm_128 keys = {
		.info = { TLS_1_2_VERSION, TLS_CIPHER_AES_GCM_128 },
	};

	MUST(setsockopt(fd, SOL_TCP, TCP_ULP, "tls", sizeof("tls")));
	MUST(setsockopt(fd, SOL_TLS, TLS_TX, &keys, sizeof(keys)));
	return fd;
}

static int open_cipher(void)
{
	struct sockaddr_alg algorithm = { AF_ALG, "skcipher", .salg_name = "ecb(aes)" };
	int fd = MUST(socket(AF_ALG, SOCK_SEQPACKET, 0));
	char key[16] = {};

	MUST(bind(fd, (struct sockaddr *)&algorithm, sizeof(algorithm)));
	MUST(setsockopt(fd, SOL_ALG, ALG_SET_KEY, key, sizeof(key)));
	return MUST(accept(fd, NULL, NULL));
}

FIXTURE(sockets) {
	struct iovec iov[3];
	struct msghdr msg;
};

FIXTURE_SETUP(sockets)
{
	ASSERT_EQ(0, ff_reload(NULL));
	isolate();
	self->iov[1] = (struct iovec){ ff_map(LEN), LEN };
	self->iov[2] = self->iov[1];
	self->msg = (struct msghdr){ .msg_iov = self->iov, .msg_iovlen = 3 };
}

FF_UNLOADING_TEARDOWN(sockets);

/* The message is the header in iov[0], if any, and then the buffer twice. */
static void send_twice(struct __test_metadata *_metadata, struct msghdr *msg, int fd, int flags)
{
	EXPECT_PAYLOAD(msg->msg_iov->iov_len + 2 * LEN, sendmsg(fd, msg, flags));
}

#define SEND_TWICE(fd, flags)	send_twice(_metadata, &self->msg, fd, flags)
#define SET_HEADER(header)	(self->iov[0] = (struct iovec){ &(header), sizeof(header) })
#define SET_NAME(name)		(self->msg.msg_name = &(name), self->msg.msg_namelen = sizeof(name))

TEST_F(sockets, unix_stream)
{
	int fds[2];

	MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
	SEND_TWICE(fds[0], 0);
}

TEST_F(sockets, unix_urgent)
{
	struct iovec iov[] = { { self->iov[1].iov_base, 1 }, { self->iov[1].iov_base, 1 } };
	struct msghdr msg = { .msg_iov = iov, .msg_iovlen = 2 };
	int fds[2];

	MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
	EXPECT_PAYLOAD(2, sendmsg(fds[0], &msg, MSG_OOB));
}

TEST_F(sockets, tcp)
{
	SEND_TWICE(stream(0), 0);
}

TEST_F(sockets, tcp_repair)
{
	SEND_TWICE(set_option(set_option(stream(0), TCP_REPAIR, 1), TCP_REPAIR_QUEUE,
			      TCP_RECV_QUEUE), 0);
}

TEST_F(sockets, tcp_fast_open)
{
	struct sockaddr_in to = inet_address("127.0.0.1");

	listen_at(0, &to, sizeof(to));
	SET_NAME(to);
	SEND_TWICE(set_option(socket(AF_INET, SOCK_STREAM, 0), TCP_FASTOPEN_NO_COOKIE, 1),
		   MSG_FASTOPEN);
}

/* With MSG_MORE the record stays open, so the bytes are copied and not pinned. */
TEST_F(sockets, tls)
{
	SEND_TWICE(with_tls(stream(0)), MSG_MORE);
}

TEST_F(sockets, tls_uncached)
{
	SEND_TWICE(with_tls(uncached_stream()), MSG_MORE);
}

TEST_F(sockets, mptcp)
{
	SEND_TWICE(stream(IPPROTO_MPTCP), 0);
}

TEST_F(sockets, sctp)
{
	SEND_TWICE(stream(IPPROTO_SCTP), 0);
}

TEST_F(sockets, vsock)
{
	struct sockaddr_vm at = { AF_VSOCK, .svm_port = getpid(), .svm_cid = VMADDR_CID_LOCAL };

	listen_at(0, &at, sizeof(at));
	SEND_TWICE(connect_to(SOCK_STREAM, 0, &at, sizeof(at)), 0);
}

TEST_F(sockets, l2tp)
{
	/* As a sockaddr_l2tpip, this names connection 0. */
	struct sockaddr_in at = inet_address("127.0.0.1");
	int fd = MUST(socket(AF_INET, SOCK_DGRAM, IP_L2TP));

	MUST(bind(fd, (struct sockaddr *)&at, sizeof(at)));
	MUST(connect(fd, (struct sockaddr *)&at, sizeof(at)));
	SEND_TWICE(fd, 0);
}

TEST_F(sockets, raw_ipv4)
{
	struct sockaddr_in to = inet_address("127.0.0.1");
	struct iphdr header = {
		.version = 4, .ihl = 5, .protocol = IP_EXPERIMENT, .daddr = to.sin_addr.s_addr,
	};

	SET_HEADER(header);
	SEND_TWICE(connect_to(SOCK_RAW, IPPROTO_RAW, &to, sizeof(to)), 0);
}

TEST_F(sockets, raw_ipv6)
{
	struct sockaddr_in6 to = { AF_INET6, .sin6_addr = in6addr_loopback };
	struct ip6_hdr header = { .ip6_dst = in6addr_loopback };

	SET_HEADER(header);
	SEND_TWICE(connect_to(SOCK_RAW, IPPROTO_RAW, &to, sizeof(to)), 0);
}

TEST_F(sockets, old_packet)
{
	struct sockaddr_pkt to = { AF_PACKET, "lo" };

	SET_NAME(to);
	SEND_TWICE(MUST(socket(AF_PACKET, SOCK_PACKET, 0)), 0);
}

TEST_F(sockets, netlink)
{
	struct nlmsghdr header = { .nlmsg_len = NLMSG_LENGTH(2 * LEN), .nlmsg_type = NLMSG_NOOP };

	SET_HEADER(header);
	SEND_TWICE(MUST(socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE)), 0);
}

TEST_F(sockets, cipher)
{
	SEND_TWICE(open_cipher(), 0);
}

/* The bytes go into the page that the first send began. */
TEST_F(sockets, cipher_with_data_queued)
{
	int fd = open_cipher();

	MUST(send(fd, "x", 1, MSG_MORE));
	SEND_TWICE(fd, 0);
}

TEST_HARNESS_MAIN
