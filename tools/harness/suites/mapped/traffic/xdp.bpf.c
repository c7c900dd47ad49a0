// SPDX-License-Identifier: GPL-2.0
/* Hands every frame to one AF_XDP socket. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

struct {
	__uint(type, BPF_MAP_TYPE_XSKMAP);
	__uint(max_entries, 1);
	__type(key, int);
	__type(value, int);
} sockets SEC(".maps");

SEC("xdp")
int redirect(struct xdp_md *context)
{
	return bpf_redirect_map(&sockets, 0, XDP_DROP);
}

char licence[] SEC("license") = "GPL";
