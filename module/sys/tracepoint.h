/* SPDX-License-Identifier: GPL-2.0 */
/* The firstfetch:double_fetch tracepoint, which events.h defines. */
#ifndef FIRSTFETCH_SYS_TRACEPOINT_H
#define FIRSTFETCH_SYS_TRACEPOINT_H

#include <linux/types.h>

/*
 * Has @watcher called whenever the tracepoint is enabled or disabled, and at
 * once if it is enabled already. NULL ends that, and waits for a call to end.
 */
int ff_tracepoint_watch(int (*watcher)(bool enabled));
void ff_trace_double_fetch(const char *syscall, unsigned long addr, size_t len, bool changed,
			   unsigned long first, unsigned long second);

#endif /* FIRSTFETCH_SYS_TRACEPOINT_H */
