/* SPDX-License-Identifier: GPL-2.0 */
/* A BPF monitor of openat(), and the memory that it shares with the test. */
#ifndef FIRSTFETCH_SELFTESTS_INSPECT_MONITOR_H
#define FIRSTFETCH_SELFTESTS_INSPECT_MONITOR_H

#include <linux/types.h>

/*
 * The path exists while the byte at FLIP_AT is NUL, and does not while it is
 * FLIP_TO. So the result of openat() tells which of them the kernel saw.
 */
#define FLIP_PATH	"/dev/null"
#define FLIP_AT		(sizeof(FLIP_PATH) - 1)
#define FLIP_TO		'~'

#define MONITOR_READ_MAX 16384

enum monitor_helper {
	PROBE_READ_USER,
	PROBE_READ_USER_STR,
	COPY_FROM_USER,
};

struct monitor {
	/*
	 * Set by the test. The monitor reads @len bytes at @addr, in calls of
	 * process @pid that open @addr. If @flip is set, it then flips @path
	 * and reads again. With @addr pointing at @path, that is a race whose
	 * timing is certain.
	 */
	__u64 addr;
	__u32 pid;
	__u32 len;
	__u32 helper;
	__u32 flip;
	/* The call that on_any_enter, on_any_exit and on_rewrite watch. */
	__u64 nr;
	/* What on_any_enter reads, in place of @addr. */
	__u64 enter_addr;
	__u64 enter_len;

	/* Set by the monitor. @changed counts second reads that saw the flip. */
	__u64 runs;
	__u64 failed;
	__u64 changed;
	__s64 result;
	__s64 write_result;
	char seen[MONITOR_READ_MAX];

	char path[MONITOR_READ_MAX];
};

#ifndef __bpf__
#include <stdbool.h>

/* Loads monitor.bpf.c, set to read its own path as a string. */
struct monitor *monitor_load(void);
/* These take the name of one of its programs. */
void monitor_attach(const char *program);
/* A kprobe that is a breakpoint or a jump, even where the function's entry belongs to ftrace. */
void monitor_attach_past_ftrace(const char *program);
void monitor_attach_to_timer(const char *program);
void monitor_attach_to_function(const char *program, const char *function, bool on_return);
void monitor_run(const char *program);
#endif

#endif /* FIRSTFETCH_SELFTESTS_INSPECT_MONITOR_H */
