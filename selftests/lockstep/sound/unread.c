// SPDX-License-Identifier: GPL-2.0
/* Arguments of which the kernel reads only a part. The rest differs between variants. */
#include <linux/netlink.h>
#include <net/if.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>

#include "sound.h"

CASE(unread_in_waits)
{
	struct {
		fd_set set;
		char beyond[1 << 17];
	} wide;
	struct pollfd entry;
	fd_set few;

	scribble(&entry, sizeof(entry));
	entry.fd = -1;
	check(!poll(&entry, 1, 0));
	check(!syscall(SYS_ppoll, NULL, 0, &(struct timespec){}, NULL, &entry));

	scribble(&few, sizeof(few));
	FD_CLR(0, &few);
	check(!select(1, &few, NULL, NULL, &(struct timeval){}));
	scribble(&wide, sizeof(wide));
	FD_ZERO(&wide.set);
	check(!select(1 << 20, &wide.set, NULL, NULL, &(struct timeval){}));
}

CASE(unread_in_sockets)
{
	int udp = socket(AF_INET, SOCK_DGRAM, 0), pair[2];
	struct sockaddr_storage any;
	struct sockaddr_nl kernel;
	struct group_req group;
	struct ifreq device;

	scribble(&any, sizeof(any));
	any.ss_family = AF_UNSPEC;
	check(!connect(udp, (void *)&any, sizeof(any)));

	scribble(&kernel, sizeof(kernel));
	kernel.nl_family = AF_NETLINK;
	kernel.nl_pid = 0;
	kernel.nl_groups = 0;
	check(!bind(socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE), (void *)&kernel, sizeof(kernel)));

	scribble(&device, sizeof(device));
	memcpy(device.ifr_name, "lo", 3);
	check(!setsockopt(udp, SOL_SOCKET, SO_BINDTODEVICE, &device, sizeof(device)));

	scribble(&group, sizeof(group));
	group.gr_interface = if_nametoindex("lo");
	memcpy(&group.gr_group, &(struct sockaddr_in){ AF_INET, 0, { htonl(0xef000001) } }, 8);
	check(!setsockopt(udp, SOL_IP, MCAST_JOIN_GROUP, &group, sizeof(group)));

	check(!socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
	check(syscall(SYS_sendto, pair[0], "x", 1, 0, NULL, (uintptr_t)&any >> 4) == 1);
}

CASE(unread_in_attributes)
{
	struct sigevent event;
	char name[64];
	stack_t stack;
	int timer;

	scribble(&stack, sizeof(stack));
	stack.ss_flags = SS_DISABLE;
	check(!sigaltstack(&stack, NULL));

	scribble(&event, sizeof(event));
	event.sigev_notify = SIGEV_NONE;
	check(!syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer));

	scribble(name, sizeof(name));
	check(!prctl(PR_SET_NAME, memset(name, 'n', 15)));
}
