// SPDX-License-Identifier: GPL-2.0
/* A software RDMA device, and rping on it. These drivers work only in the first namespace. */
#include <stdlib.h>

#include "frame.h"
#include "rdma.h"

static const char add_interfaces[] =
	"ip link add " RDMA_INTERFACE " address " RECEIVER_MAC " type veth peer " PEER_INTERFACE;

static const char add_device[] =
	"ip address add " RECEIVER_ADDRESS "/24 dev " RDMA_INTERFACE "\n"
	"ip link set " PEER_INTERFACE " up\n"
	"ip link set " RDMA_INTERFACE " up\n"
	"rdma link add " RDMA_DEVICE " type $driver netdev " RDMA_INTERFACE;

/*
 * rping sends, receives, reads and writes, and with -V its client checks the data. Both ends
 * report even an orderly disconnection, so their output is shown only after a failure.
 */
static const char rping[] =
	"log=$(mktemp)\n"
	"trap '[ $? = 0 ] || cat $log >&2; rm $log' EXIT\n"
	"set -- timeout 50 rping -a " RECEIVER_ADDRESS " -C 20 -V\n"
	"\"$@\" -s >>$log 2>&1 &\n"
	"until rdma resource show cm_id | grep -q LISTEN; do kill -0 $!; sleep 0.1; done\n"
	"\"$@\" -c -v >>$log 2>&1\n"
	"wait $!\n"
	"[ $(grep -c '^ping data' $log) = 20 ]";

/* Removing a device waits for its last user, so that user is a process that has exited. */
void with_rdma_device(const char *driver, void (*run)(void))
{
	bool worked;

	must(setenv("driver", driver, 1));
	expect(shell(add_interfaces));
	worked = shell(add_device);
	if (worked) {
		worked = succeeds_in_child(run, TIMEOUT_SECONDS);
		worked &= shell("rdma link delete " RDMA_DEVICE);
	}
	worked &= shell("ip link delete " RDMA_INTERFACE);
	if (!worked)
		exit(1);
}

static void ping(void)
{
	expect(shell(rping));
}

void siw_ping(void)
{
	with_rdma_device("siw", ping);
}
