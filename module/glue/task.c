// SPDX-License-Identifier: GPL-2.0
/* The hooks, the current task, and locks. */
#include <linux/compat.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/ptrace.h>
#include <linux/ratelimit.h>
#include <linux/spinlock.h>

#include "glue.h"

/* abi.rs and scope.rs mirror these. */
static_assert(sizeof(struct firstfetch_task) == 48);
static_assert(offsetof(struct firstfetch_task, scope.ticket) == 0);
static_assert(offsetof(struct firstfetch_task, payload) == 8);
static_assert(offsetof(struct firstfetch_task, cache) == 16);
static_assert(offsetof(struct firstfetch_task, nr) == 24);
static_assert(offsetof(struct firstfetch_task, stream.end) == 40);
static_assert(FIRSTFETCH_DEPTH == 0x0f && FIRSTFETCH_STARTED == 0x10 &&
	      FIRSTFETCH_CLEANUP == 0x20 && FIRSTFETCH_STABLE == BIT_ULL(63));
static_assert(FIRSTFETCH_STRING == 0x1 && FIRSTFETCH_ZEROES == 0x2);
static_assert(FIRSTFETCH_STREAM == 5 && FIRSTFETCH_EXIT == 3);
#ifdef CONFIG_FIRSTFETCH_INSPECT
static_assert(FIRSTFETCH_TRACED == 0x40 && FIRSTFETCH_VOUCHED == 0x80);
static_assert(FIRSTFETCH_TRACER == 0x4 && FIRSTFETCH_SUPERVISOR == 0x8 && FIRSTFETCH_PREPARE == 4);
#endif

/* In the order of sync::Lock and text::Limit. */
static DEFINE_RAW_SPINLOCK(contexts_lock);
static DEFINE_RAW_SPINLOCK(pairs_lock);
static raw_spinlock_t *const spinlocks[] = { &contexts_lock, &pairs_lock };

static DEFINE_RATELIMIT_STATE(refusal_limit, 5 * HZ, 10);
static DEFINE_RATELIMIT_STATE(report_limit, 5 * HZ, 10);
static struct ratelimit_state *const limits[] = { &refusal_limit, &report_limit };

static DEFINE_MUTEX(settings_lock);

int ff_attach(void)
{
	static const struct firstfetch_hooks hooks = {
		.read	= firstfetch_on_read,
		.copy	= firstfetch_on_copy,
		.word	= firstfetch_on_word,
		.event	= firstfetch_on_event,
	};

	return firstfetch_attach(&hooks);
}

void ff_publish(u32 ticket, bool open)
{
	union firstfetch_scope scope = { .ticket = ticket, .gate = FIRSTFETCH_OPEN };

#ifdef CONFIG_FIRSTFETCH_INSPECT
	if (open && ticket & FIRSTFETCH_TRACED)
		static_branch_enable(&firstfetch_tracers_key);
#endif
	/* A scope that starts with this ticket must see the settings behind it. */
	smp_store_release(&firstfetch_template.word, open ? scope.word : 0);
#ifdef CONFIG_FIRSTFETCH_INSPECT
	if (!open || !(ticket & FIRSTFETCH_TRACED))
		static_branch_disable(&firstfetch_tracers_key);
#endif
}

bool ff_hold_module(void)
{
	return try_module_get(THIS_MODULE);
}

bool ff_in_ia32_syscall(void)
{
	return in_ia32_syscall();
}

int ff_requested_syscall(void)
{
	return current_pt_regs()->orig_ax;
}

int ff_task_name(char name[TASK_COMM_LEN])
{
	/* Without task_lock, which the fetch may be under. The last byte stays NUL. */
	memcpy(name, current->comm, TASK_COMM_LEN);
	return task_pid_nr(current);
}

void ff_lock_settings(void)
{
	mutex_lock(&settings_lock);
}

void ff_unlock_settings(void)
{
	mutex_unlock(&settings_lock);
}

unsigned long ff_spin_lock(unsigned int lock)
{
	unsigned long flags;

	raw_spin_lock_irqsave(spinlocks[lock], flags);
	return flags;
}

void ff_spin_unlock(unsigned int lock, unsigned long flags)
{
	raw_spin_unlock_irqrestore(spinlocks[lock], flags);
}

bool ff_ratelimit(unsigned int limit)
{
	return ___ratelimit(limits[limit], KBUILD_MODNAME);
}
