/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM firstfetch

#if !defined(FIRSTFETCH_SYS_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define FIRSTFETCH_SYS_EVENTS_H

#include <linux/tracepoint.h>

#include "tracepoint.h"

int ff_tracepoint_enable(void);
void ff_tracepoint_disable(void);

TRACE_EVENT_FN(double_fetch,
	TP_PROTO(const char *syscall, unsigned long addr, size_t len, bool changed,
		 unsigned long first, unsigned long second),

	TP_ARGS(syscall, addr, len, changed, first, second),

	TP_STRUCT__entry(
		__field(unsigned long, addr)
		__field(size_t, len)
		__field(unsigned long, first)
		__field(unsigned long, second)
		__field(bool, changed)
		__string(syscall, syscall)
	),

	TP_fast_assign(
		__entry->addr = addr;
		__entry->len = len;
		__entry->first = first;
		__entry->second = second;
		__entry->changed = changed;
		__assign_str(syscall);
	),

	TP_printk("syscall=%s addr=0x%lx len=%zu changed=%d first=%pS second=%pS",
		  __get_str(syscall), __entry->addr, __entry->len, __entry->changed,
		  (void *)__entry->first, (void *)__entry->second),

	ff_tracepoint_enable, ff_tracepoint_disable
);

TRACE_EVENT_FN(incident,
	TP_PROTO(const struct ff_event *it, uid_t uid, const char *comm, const char *cgroup,
		 const char *exe),

	TP_ARGS(it, uid, comm, cgroup, exe),

	TP_STRUCT__entry(
		__field(unsigned long, addr)
		__field(size_t, len)
		__field(unsigned long, first)
		__field(unsigned long, second)
		__field(uid_t, uid)
		__field(bool, changed)
		__string(kind, it->kind)
		__string(syscall, it->syscall)
		__string(comm, comm)
		__string(cgroup, cgroup)
		__string(exe, exe)
		__string(why, it->why)
	),

	TP_fast_assign(
		__entry->addr = it->addr;
		__entry->len = it->len;
		__entry->first = it->first;
		__entry->second = it->second;
		__entry->uid = uid;
		__entry->changed = it->changed;
		__assign_str(kind);
		__assign_str(syscall);
		__assign_str(comm);
		__assign_str(cgroup);
		__assign_str(exe);
		__assign_str(why);
	),

	TP_printk("kind=%s syscall=%s addr=0x%lx len=%zu changed=%d uid=%u comm=%s cgroup=%s exe=%s why=%s first=%pS second=%pS",
		  __get_str(kind), __get_str(syscall), __entry->addr, __entry->len,
		  __entry->changed, __entry->uid, __get_str(comm), __get_str(cgroup),
		  __get_str(exe), __get_str(why), (void *)__entry->first,
		  (void *)__entry->second),

	ff_tracepoint_enable, ff_tracepoint_disable
);

#endif /* FIRSTFETCH_SYS_EVENTS_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH report
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE events
#include <trace/define_trace.h>
