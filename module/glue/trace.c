// SPDX-License-Identifier: GPL-2.0
/* Stack traces, and the tracepoint. */
#include <linux/module.h>
#include <linux/stackdepot.h>
#include <linux/stacktrace.h>

#include "glue.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

/* Up to half of these go to the module and the accessors. */
#define STACK_FRAMES 20

depot_stack_handle_t ff_save_stack(void)
{
	unsigned long frames[STACK_FRAMES];
	unsigned int count = stack_trace_save(frames, STACK_FRAMES, 1);

	return stack_depot_save_flags(frames, count, GFP_NOWAIT | __GFP_NOWARN,
				      ff_may_sleep() ? STACK_DEPOT_FLAG_CAN_ALLOC : 0);
}

bool ff_is_own_code(unsigned long addr)
{
	return within_module(addr, THIS_MODULE);
}

int ff_tracepoint_enable(void)
{
	return firstfetch_on_tracepoint(true);
}

void ff_tracepoint_disable(void)
{
	firstfetch_on_tracepoint(false);
}

void ff_trace_double_fetch(const char *syscall, unsigned long addr, size_t len, bool changed,
			   unsigned long first, unsigned long second)
{
	trace_double_fetch(syscall, addr, len, changed, first, second);
}
