// SPDX-License-Identifier: GPL-2.0
#include <linux/stackdepot.h>
#include <linux/stacktrace.h>
#include <linux/uaccess.h>

#include "stack.h"

static bool prepared;

int ff_stack_prepare(void)
{
	int err = stack_depot_init();

	if (err)
		return err;
	/* Whoever sees this sees the depot's table. */
	smp_store_release(&prepared, true);
	return 0;
}

u32 ff_stack_save(void)
{
	/* Under PREEMPT_RT even GFP_NOWAIT takes locks that sleep. */
	bool atomic = faulthandler_disabled() || irqs_disabled();
	unsigned long frames[FF_STACK_FRAMES];
	unsigned int count;

	/* Pairs with ff_stack_prepare(). */
	if (!smp_load_acquire(&prepared))
		return 0;
	count = stack_trace_save(frames, FF_STACK_FRAMES, 1);
	return stack_depot_save_flags(frames, count, GFP_NOWAIT | __GFP_NOWARN,
				      atomic ? 0 : STACK_DEPOT_FLAG_CAN_ALLOC);
}

/*
 * A handle travels through the engine as a plain number, so this is safe for
 * any number. The depot checks the pool, and we check the place within it.
 */
size_t ff_stack_fetch(u32 handle, unsigned long *frames)
{
	union handle_parts parts = { .handle = handle };
	size_t offset = parts.offset << DEPOT_STACK_ALIGN;
	unsigned long *entries;
	size_t count;

	if (offset + offsetof(struct stack_record, entries) > DEPOT_POOL_SIZE)
		return 0;
	count = min(stack_depot_fetch(handle, &entries), FF_STACK_FRAMES);
	if (!count || copy_from_kernel_nofault(frames, entries, count * sizeof(*frames)))
		return 0;
	return count;
}
