// SPDX-License-Identifier: GPL-2.0
/*
 * Makes correct, unraced traffic through the pages that the kernel shares with user space, and
 * checks that the data arrives. It adds and removes devices, so run it as root in a test guest.
 *
 * Usage: traffic NAME... | traffic --list
 */
#include <stdio.h>
#include <string.h>

#include "traffic.h"

/* Running all of them in this order leaves nothing behind. */
static const struct kind {
	const char *name;
	void (*run)(void);
} kinds[] = {
	{ "uring-socket", uring_socket },	/* io_uring's socket commands */
	{ "uring-buffers", uring_buffers },	/* an incrementally consumed buffer ring */
	{ "packet-tx", packet_tx },		/* a TX ring with PACKET_VNET_HDR */
	{ "packet-rx-v2", packet_rx_v2 },
	{ "packet-rx-v3", packet_rx_v3 },
	{ "xdp", xdp },				/* copy mode: TX with metadata, and RX */
	{ "ublk-control", ublk_control },	/* control commands, and no I/O command */
	{ "ublk-add", ublk_add },		/* leaves a disk and its server running */
	{ "ublk-io", ublk_io },			/* I/O on that disk, and no control command */
	{ "ublk-delete", ublk_delete },		/* removes that disk */
	{ "kvm", kvm_sync },			/* registers and events in the run page */
	{ "rxe-rq", rxe_rq },			/* Soft RoCE's receive queue */
	{ "rxe-srq", rxe_srq },			/* its shared receive queue */
	{ "siw", siw_ping },			/* sends, receives, RDMA reads and writes */
	{ "tcmu", tcmu },
	{ "perf", perf },
	{ "bpf-ringbuf", bpf_ringbuf },
	{ "bpf-user-ringbuf", bpf_user_ringbuf },
};

static const struct kind *find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(kinds[i].name, name))
			return &kinds[i];
	errx(2, "no traffic is named %s; see --list", name);
}

int main(int argc, char **argv)
{
	bool failed = false;

	if (argc < 2)
		errx(2, "usage: traffic NAME... | traffic --list");
	if (argc == 2 && !strcmp(argv[1], "--list")) {
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
			puts(kinds[i].name);
		return 0;
	}
	for (int i = 1; i < argc; i++)
		find(argv[i]);
	for (int i = 1; i < argc; i++) {
		if (!succeeds_in_child(find(argv[i])->run, 2 * TIMEOUT_SECONDS)) {
			warnx("%s failed", argv[i]);
			failed = true;
		}
	}
	return failed;
}
