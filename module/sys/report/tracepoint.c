// SPDX-License-Identifier: GPL-2.0
#include <linux/mutex.h>
#include <linux/slab.h>

#include "process/current.h"
#include "tracepoint.h"

#define CREATE_TRACE_POINTS
#include "events.h"

/* Tracing knows the events from before the module's init until after its exit. */
static DEFINE_MUTEX(watch_lock);
static int (*current_watcher)(bool enabled);
static unsigned int nr_enabled;

int ff_tracepoint_watch(int (*watcher)(bool enabled))
{
	int err;

	guard(mutex)(&watch_lock);
	err = watcher && nr_enabled ? watcher(true) : 0;
	if (!err)
		current_watcher = watcher;
	return err;
}

int ff_tracepoint_enable(void)
{
	int err;

	guard(mutex)(&watch_lock);
	err = current_watcher && !nr_enabled ? current_watcher(true) : 0;
	nr_enabled += !err;
	return err;
}

void ff_tracepoint_disable(void)
{
	guard(mutex)(&watch_lock);
	if (!--nr_enabled && current_watcher)
		current_watcher(false);
}

void ff_trace(const struct ff_event *event)
{
	char comm[FF_ESCAPED_NAME];
	struct ff_paths *paths;

	if (!*event->why)
		trace_double_fetch(event->syscall, event->addr, event->len, event->changed,
				   event->first, event->second);
	if (!trace_incident_enabled())
		return;
	/* Tracing learns a name only when the task is next switched out. */
	ff_current_escaped_name(comm);
	paths = ff_current_paths();
	trace_incident(event, ff_current_uid(), comm, paths ? paths->cgroup : "",
		       paths ? paths->exe : "");
	kfree(paths);
}
