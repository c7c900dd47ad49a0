/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The handler of a tracepoint or a kprobe runs in the middle of a system call,
 * but is no part of it. Under guard(firstfetch_probe)() it reads user memory
 * as it is now, with any accessor, and the call's own fetches are unaffected.
 *
 * This file is separate because <linux/tracepoint.h> cannot include
 * <linux/sched.h>.
 */
#ifndef _LINUX_FIRSTFETCH_PROBE_H
#define _LINUX_FIRSTFETCH_PROBE_H

#include <linux/cleanup.h>
#include <linux/types.h>

#ifdef CONFIG_FIRSTFETCH
u32 firstfetch_probe_enter(void);
void firstfetch_probe_exit(u32 gate);
#else
static inline u32 firstfetch_probe_enter(void) { return 0; }
static inline void firstfetch_probe_exit(u32 gate) { }
#endif

DEFINE_LOCK_GUARD_0(firstfetch_probe, _T->gate = firstfetch_probe_enter(),
		    firstfetch_probe_exit(_T->gate), u32 gate)

#endif /* _LINUX_FIRSTFETCH_PROBE_H */
