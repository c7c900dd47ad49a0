// SPDX-License-Identifier: GPL-2.0
/* Knows whether anything may watch system calls, so that they pay only then. */
#include <linux/firstfetch_hooks.h>
#include <linux/firstfetch_monitor.h>
#include <linux/mutex.h>
#include <linux/xarray.h>

static DEFINE_MUTEX(monitors_lock);
static DEFINE_XARRAY(monitors);
static bool serving;
bool firstfetch_tracing __read_mostly;
EXPORT_SYMBOL(firstfetch_tracing);

static void update_keys(void)
{
	if (serving == (firstfetch_tracing && !xa_empty(&monitors)))
		return;
	serving = !serving;
	/* A scope that is prepared must hear of all its writes. */
	if (serving) {
		static_branch_inc(&firstfetch_writes_key);
		static_branch_inc(&firstfetch_tracers_key);
	} else {
		static_branch_dec(&firstfetch_tracers_key);
		static_branch_dec(&firstfetch_writes_key);
	}
}

/**
 * firstfetch_monitor - say whether something may read user memory from a probe
 * @key: the BPF program, kprobe, fprobe or tracepoint
 * @present: whether it may, from now on. Saying the same twice does no harm.
 *
 * Context: May sleep.
 */
void firstfetch_monitor(const void *key, bool present)
{
	unsigned long index = (unsigned long)key / sizeof(long);

	guard(mutex)(&monitors_lock);
	xa_store(&monitors, index, present ? xa_mk_value(0) : NULL, GFP_KERNEL | __GFP_NOFAIL);
	update_keys();
}

void firstfetch_serve_monitors(bool on)
{
	guard(mutex)(&monitors_lock);
	WRITE_ONCE(firstfetch_tracing, on);
	update_keys();
}
EXPORT_SYMBOL_GPL(firstfetch_serve_monitors);
