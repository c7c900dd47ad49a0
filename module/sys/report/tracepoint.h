/* SPDX-License-Identifier: GPL-2.0 */
/* The tracepoints, which events.h defines. */
#ifndef FIRSTFETCH_SYS_TRACEPOINT_H
#define FIRSTFETCH_SYS_TRACEPOINT_H

#include <linux/types.h>

struct ff_event {
	const char *kind;
	const char *syscall;
	/* Empty unless it is a refusal. */
	const char *why;
	unsigned long addr;
	size_t len;
	unsigned long first;
	unsigned long second;
	bool changed;
};

/*
 * Has @watcher called when the first tracepoint is enabled or the last one
 * disabled, and at once if one is enabled already. NULL ends that, and waits
 * for a call to end.
 */
int ff_tracepoint_watch(int (*watcher)(bool enabled));
/* Every event is an incident, and all but refusals are double fetches too. */
void ff_trace(const struct ff_event *event);

#endif /* FIRSTFETCH_SYS_TRACEPOINT_H */
