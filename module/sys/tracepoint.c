// SPDX-License-Identifier: GPL-2.0
#include <linux/mutex.h>

#include "tracepoint.h"

#define CREATE_TRACE_POINTS
#include "events.h"

/* Tracing knows the event from before the module's init until after its exit. */
static DEFINE_MUTEX(watch_lock);
static int (*current_watcher)(bool enabled);
static bool is_enabled;

int ff_tracepoint_watch(int (*watcher)(bool enabled))
{
	int err;

	guard(mutex)(&watch_lock);
	err = watcher && is_enabled ? watcher(true) : 0;
	if (!err)
		current_watcher = watcher;
	return err;
}

int ff_tracepoint_enable(void)
{
	int err;

	guard(mutex)(&watch_lock);
	err = current_watcher ? current_watcher(true) : 0;
	is_enabled = !err;
	return err;
}

void ff_tracepoint_disable(void)
{
	guard(mutex)(&watch_lock);
	if (current_watcher)
		current_watcher(false);
	is_enabled = false;
}

void ff_trace_double_fetch(const char *syscall, unsigned long addr, size_t len, bool changed,
			   unsigned long first, unsigned long second)
{
	trace_double_fetch(syscall, addr, len, changed, first, second);
}
