// SPDX-License-Identifier: GPL-2.0
/* An ordinary BPF monitor: it knows nothing of firstfetch, and needs no kernel BTF. */
#include <asm/ptrace.h>
#include <asm/unistd.h>
#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "monitor.h"

#ifdef __x86_64__
#define SYS_OPENAT	"__x64_sys_openat"
#define REGS		struct pt_regs
#define NR(regs)	((regs).orig_rax)
#define FIRST(regs)	((regs).rdi)
#define SECOND(regs)	((regs).rsi)
#define IN_USER(regs)	((regs).cs & 3)
#else
#define SYS_OPENAT	"__arm64_sys_openat"
#define REGS		struct user_pt_regs
#define NR(r)		((r).regs[8])
#define FIRST(r)	((r).regs[0])
#define SECOND(r)	((r).regs[1])
#define IN_USER(r)	(((r).pstate & PSR_MODE_MASK) == PSR_MODE_EL0t)
#endif

char LICENSE[] SEC("license") = "GPL";

struct monitor monitor;

static __always_inline bool read_once(bool sleepable)
{
	const void *addr = (const void *)monitor.addr;
	__u64 len = monitor.len;

	if (len > sizeof(monitor.seen))
		return false;
	if (sleepable && monitor.helper == COPY_FROM_USER)
		monitor.result = bpf_copy_from_user(monitor.seen, len, addr);
	else if (monitor.helper == PROBE_READ_USER_STR)
		monitor.result = bpf_probe_read_user_str(monitor.seen, len, addr);
	else
		monitor.result = bpf_probe_read_user(monitor.seen, len, addr);
	monitor.failed += monitor.result < 0;
	return monitor.result >= 0;
}

static __always_inline int inspect(bool sleepable)
{
	char first;

	if (bpf_get_current_pid_tgid() >> 32 != monitor.pid)
		return 0;
	monitor.runs++;
	if (!read_once(sleepable) || !monitor.flip)
		return 0;

	first = monitor.seen[FLIP_AT];
	monitor.path[FLIP_AT] ^= FLIP_TO;
	if (read_once(sleepable))
		monitor.changed += monitor.seen[FLIP_AT] != first;
	return 0;
}

/* @user_regs is a kernel pointer to the registers of a system call. */
static __always_inline int inspect_openat(__u64 user_regs)
{
	REGS regs;

	if (bpf_probe_read_kernel(&regs, sizeof(regs), (const void *)user_regs) ||
	    NR(regs) != __NR_openat || SECOND(regs) != monitor.addr)
		return 0;
	return inspect(false);
}

SEC("raw_tp/sys_enter")
int on_sys_enter(struct bpf_raw_tracepoint_args *ctx)
{
	return inspect_openat(ctx->args[0]);
}

SEC("raw_tp/sys_exit")
int on_sys_exit(struct bpf_raw_tracepoint_args *ctx)
{
	return inspect_openat(ctx->args[0]);
}

SEC("kprobe/" SYS_OPENAT)
int on_kprobe(REGS *ctx)
{
	return inspect_openat(FIRST(*ctx));
}

/* Runs inside an AIO request that writes to /dev/null. */
SEC("kprobe/write_iter_null")
int on_null_write(REGS *ctx)
{
	return inspect(false);
}

/* Runs in the timer interrupt. Only samples of kernel mode are of interest. */
SEC("perf_event")
int on_timer(struct bpf_perf_event_data *ctx)
{
	return IN_USER(ctx->regs) ? 0 : inspect(false);
}

/* Runs inside bpf(BPF_PROG_TEST_RUN), and may sleep. */
SEC("syscall")
int on_request(void *ctx)
{
	return inspect(true);
}

static __always_inline bool is_watched(struct bpf_raw_tracepoint_args *ctx)
{
	REGS regs;

	return bpf_get_current_pid_tgid() >> 32 == monitor.pid &&
	       !bpf_probe_read_kernel(&regs, sizeof(regs), (const void *)ctx->args[0]) &&
	       NR(regs) == monitor.nr;
}

SEC("raw_tp/sys_enter")
int on_any_enter(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 len = monitor.enter_len;

	if (is_watched(ctx) && len <= sizeof(monitor.seen))
		monitor.failed += !!bpf_probe_read_user(monitor.seen, len,
							(const void *)monitor.enter_addr);
	return 0;
}

SEC("raw_tp/sys_exit")
int on_any_exit(struct bpf_raw_tracepoint_args *ctx)
{
	return is_watched(ctx) ? inspect(false) : 0;
}

/* Flips the path at @addr, after reading it if @len is not 0. */
SEC("raw_tp/sys_enter")
int on_rewrite(struct bpf_raw_tracepoint_args *ctx)
{
	char flip = FLIP_TO;

	if (is_watched(ctx) && (!monitor.len || read_once(false)))
		monitor.write_result = bpf_probe_write_user((char *)monitor.addr + FLIP_AT, &flip, 1);
	return 0;
}
