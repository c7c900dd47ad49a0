/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of the kernel does for the monitors of system calls. */
#ifndef _LINUX_FIRSTFETCH_MONITOR_H
#define _LINUX_FIRSTFETCH_MONITOR_H

#include <linux/firstfetch_scope.h>

struct iov_iter;

bool firstfetch_holds(const void __user *src, size_t n);
int firstfetch_pinned(const struct iov_iter *i, struct page **pages, unsigned long addr,
		      size_t n, bool pinned);

#ifdef CONFIG_FIRSTFETCH_INSPECT
/* Whether the current scope may have a monitor. */
#define firstfetch_monitored()	(firstfetch_enabled() &&		\
	(firstfetch_traced() || current->firstfetch.scope.flags & FIRSTFETCH_VOUCHED))

void firstfetch_monitor(const void *key, bool present);
long firstfetch_trace_probe(void *dst, const void __user *src, size_t n, bool string);
#else
#define firstfetch_monitored()	false
static inline void firstfetch_monitor(const void *key, bool present) { }
static inline long firstfetch_trace_probe(void *dst, const void __user *src, size_t n, bool string)
{
	return -EOPNOTSUPP;
}
#endif

#endif /* _LINUX_FIRSTFETCH_MONITOR_H */
