// SPDX-License-Identifier: GPL-2.0
/* Reads the workload's path with the kfunc, and counts how that compares with the result. */
#include <asm/ptrace.h>
#include <asm/unistd.h>
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

extern int bpf_firstfetch_read(void *dst, __u32 size, const void *src, __u64 flags) __ksym;

char LICENSE[] SEC("license") = "GPL";

struct {
	__u64 plain, flipped, disagreed, unbound;
	int pid, len;
} count;

SEC("tp_btf/sys_enter")
int on_enter(__u64 *args)
{
	struct pt_regs regs;
	char path[16] = {};

	if (bpf_get_current_pid_tgid() >> 32 != count.pid || args[1] != __NR_openat ||
	    bpf_probe_read_kernel(&regs, sizeof(regs), (const void *)args[0]))
		return 0;
	count.len = bpf_firstfetch_read(path, sizeof(path), (const void *)regs.rsi, 1);
	return 0;
}

SEC("tp_btf/sys_exit")
int on_exit(__u64 *args)
{
	int len = count.len, exists = len == sizeof("/dev/null");

	if (bpf_get_current_pid_tgid() >> 32 != count.pid || !len)
		return 0;
	count.len = 0;
	count.unbound += len < 0;
	count.plain += exists;
	count.flipped += len == sizeof("/dev/null~");
	count.disagreed += len > 0 && exists != ((long)args[1] >= 0);
	return 0;
}
