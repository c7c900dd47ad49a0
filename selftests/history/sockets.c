// SPDX-License-Identifier: GPL-2.0
/* Calls on sockets. Their fixes refuse a changed value, with an error that neither value gets. */
#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <string.h>
#include <sys/socket.h>

#include "history.h"
#include "lib/bpf.h"
#include "lib/controls.h"

#define CALLS 20000

static int sockets[2];

static void open_sockets(void)
{
	if (socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets))
		ff_die("socketpair");
}

#ifdef __x86_64__
/* By the first length, the control data is one message of 28 bytes, or two of 12 and 16. */
static struct {
	uint32_t name, namelen, iov, iovlen, control, controllen, flags;
	struct { uint32_t len, level, type; } first, second;
	uint32_t data;
} *message;

static void prepare_cmsg(struct ff_flipper *flipper)
{
	open_sockets();
	message = ff_map_low(FF_PAGE);
	message->control = (uintptr_t)&message->first;
	message->controllen = 28;
	message->second.len = 16;
	ff_flipper_start(flipper, &message->first.len, sizeof(message->first.len), 12, 28);
}

/* A Unix socket ignores control messages of level 0. */
static bool call_cmsg(void)
{
	long ret = ff_syscall_i386(FF_I386_SENDMSG, sockets[0], (long)message, 0);

	if (!ret && recv(sockets[1], NULL, 0, 0))
		ff_die("the message did not arrive");
	errno = -ret;
	return refused(ret, EINVAL, 0);
}

/*
 * Both re-checks give EINVAL, so a probe tells which length came second. The two
 * messages need 40 bytes in the kernel, and the one 32.
 */
#define CMSG_BUG(bug_name, how, second_len) {					\
	.name = bug_name,							\
	.field = "a 32-bit sendmsg's control data, " how,			\
	.prepare = prepare_cmsg,						\
	.call = call_cmsg,							\
	.probe = { "_copy_from_user n=$arg3:u32 len=+0($arg1):u32",		\
		   "n == 12 && len == " second_len },				\
	.calls = CALLS,								\
}

const struct bug bug_cmsg_grows = CMSG_BUG("CVE-2005-2490", "growing", "12");
const struct bug bug_cmsg_shrinks = CMSG_BUG("cmsghdr_from_user_compat_to_kern", "shrinking", "28");
#endif

static struct ifreq ifr;

/* Finds a device that sorts what it receives, such as virtio-net. Returns room for a request. */
static void *prepare_ethtool(void)
{
	struct ethtool_rxnfc rings = { .cmd = ETHTOOL_GRXRINGS };

	open_sockets();
	ifr.ifr_data = (void *)&rings;
	for (int index = 1; if_indextoname(index, ifr.ifr_name); index++)
		if (!ioctl(sockets[0], SIOCETHTOOL, &ifr))
			return ifr.ifr_data = ff_map(FF_PAGE);
	ff_die("no network device takes ETHTOOL_GRXRINGS");
}

static bool call_ethtool(void)
{
	return refused(ioctl(sockets[0], SIOCETHTOOL, &ifr), EINVAL, EOPNOTSUPP);
}

static void prepare_command(struct ff_flipper *flipper)
{
	struct ethtool_rxnfc *info = prepare_ethtool();

	ff_flipper_start(flipper, &info->cmd, sizeof(info->cmd),
			 ETHTOOL_GRXRINGS, ETHTOOL_GRXCLSRLCNT);
}

const struct bug bug_ethtool_command = {
	.name = "2bb3207dbbd4",
	.field = "ethtool's command",
	.prepare = prepare_command,
	.call = call_ethtool,
	.calls = CALLS,
};

/* The request names no queue, so neither command does anything. */
static void prepare_queue(struct ff_flipper *flipper)
{
	struct ethtool_per_queue_op *op = prepare_ethtool();

	memcpy(ifr.ifr_name, "lo", sizeof("lo"));
	op->cmd = ETHTOOL_PERQUEUE;
	ff_flipper_start(flipper, &op->sub_command, sizeof(op->sub_command),
			 ETHTOOL_GCOALESCE, ETHTOOL_SCOALESCE);
}

const struct bug bug_ethtool_queue = {
	.name = "ethtool_set_per_queue",
	.field = "ethtool's sub_command",
	.prepare = prepare_queue,
	.call = call_ethtool,
	.calls = CALLS,
};

static void prepare_rss(struct ff_flipper *flipper)
{
	struct ethtool_rxnfc *info = prepare_ethtool();

	info->cmd = ETHTOOL_GRXFH;
	ff_flipper_start(flipper, &info->flow_type, sizeof(info->flow_type),
			 TCP_V4_FLOW, TCP_V4_FLOW | FLOW_RSS);
}

const struct bug bug_ethtool_rss = {
	.name = "ethtool_rxnfc_copy_struct",
	.field = "ethtool's FLOW_RSS",
	.prepare = prepare_rss,
	.call = call_ethtool,
	.calls = CALLS,
};

static socklen_t optlen;

static void prepare_optlen(struct ff_flipper *flipper)
{
	int link = ff_attach_getsockopt_hook();

	errno = -link;
	if (link < 0)
		ff_die("cannot attach a getsockopt hook");
	open_sockets();
	ff_flipper_start(flipper, &optlen, sizeof(optlen), sizeof(int), -1);
}

/* A negative length gets EINVAL on the way in, and EFAULT only where the hook reads it back. */
static bool call_optlen(void)
{
	int type;

	return refused(getsockopt(sockets[0], SOL_SOCKET, SO_TYPE, &type, &optlen), EFAULT, EINVAL);
}

const struct bug bug_optlen = {
	.name = "CVE-2021-20194",
	.field = "getsockopt's optlen, under cgroup BPF",
	.prepare = prepare_optlen,
	.call = call_optlen,
	.calls = CALLS,
	.exception = "the hook reads back the length that the kernel wrote, so that read is fresh",
};
