// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <asm/syscall.h>

#include "../loader/modules.h"
#include "mapped.h"

static ff_mapped_read_fn reader;

/* A BPF program or a trampoline lies among the modules, and has no lasting name. */
static bool is_generated(unsigned long ip)
{
	struct ff_holders found;

	if (!ff_mapped_in_module(ip))
		return false;
	found = ff_modules_holding(&ip, 1);
	return !found.outside && !found.in_tree;
}

static void pass_on(const struct firstfetch_mapped_read *read)
{
	unsigned long caller = is_generated(read->caller) ? read->ip : read->caller;

	reader(&(struct ff_mapped_read){ read->phys, read->len, read->value,
					 (unsigned long)read->place, read->ip, caller });
}

void ff_mapped_watch(ff_mapped_read_fn read, ff_mapped_end_fn end)
{
	static struct firstfetch_mapped_hooks hooks = { .read = pass_on };

	reader = read;
	hooks.end = end;
	firstfetch_mapped_watch(&hooks);
}

void ff_mapped_unwatch(void)
{
	firstfetch_mapped_watch(NULL);
}

struct ff_context ff_mapped_context(void)
{
	const union firstfetch_scope *scope = &current->firstfetch.scope;
	unsigned int flags = in_task() ? current->flags : 0;

	return (struct ff_context){
		.task = (unsigned long)current,
		.sleeps = (flags & (PF_KTHREAD | PF_WQ_WORKER)) == PF_KTHREAD ? current->nvcsw : 0,
		.level = interrupt_context_level(),
		.nr = in_task() && !(scope->gate & FIRSTFETCH_CLOSED) ? scope->nr : -1,
		.in_process = in_task() && !(flags & PF_KTHREAD),
		.exiting = flags & PF_EXITING,
	};
}

long ff_mapped_call_error(void)
{
	return ff_mapped_context().nr < 0 ? 0 : syscall_get_error(current, current_pt_regs());
}

bool ff_mapped_in_module(unsigned long ip)
{
	return ip >= MODULES_VADDR && ip < MODULES_END;
}

unsigned int ff_mapped_describe(unsigned long place, char *field, size_t size)
{
	/* Its module may have gone since the read. */
	const struct firstfetch_place *at = (const struct firstfetch_place *)place;
	u8 access;

	for (size_t i = 0; i < size; i++)
		if (get_kernel_nofault(field[i], &at->field[i]) || !field[i])
			break;
	return get_kernel_nofault(access, &at->access) ? FF_PLAIN : access;
}
