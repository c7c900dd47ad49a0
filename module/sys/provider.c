// SPDX-License-Identifier: GPL-2.0
#include <linux/random.h>

#include "provider.h"

static_assert(sizeof(struct ff_result) == sizeof(struct firstfetch_result) &&
	      offsetof(struct ff_result, status) == offsetof(struct firstfetch_result, status));
static_assert(sizeof(struct ff_word) == sizeof(struct firstfetch_word) &&
	      offsetof(struct ff_word, err) == offsetof(struct firstfetch_word, err));

int ff_attach(const struct ff_hooks *hooks)
{
	return firstfetch_attach(&(struct firstfetch_hooks){
		.read	= (void *)hooks->read,
		.copy	= (void *)hooks->copy,
		.word	= (void *)hooks->word,
		.event	= hooks->event,
#ifdef CONFIG_FIRSTFETCH_INSPECT
		.wrote	= hooks->wrote,
#endif
	});
}

void ff_publish(u32 ticket, bool open, bool writes)
{
	union firstfetch_scope scope = { .ticket = ticket, .gate = FIRSTFETCH_OPEN };

#ifdef CONFIG_FIRSTFETCH_INSPECT
	if (open && ticket & FIRSTFETCH_TRACED)
		static_branch_enable(&firstfetch_tracers_key);
	if (open && writes)
		static_branch_enable(&firstfetch_writes_key);
#endif
	/* A scope that starts with this ticket must see the settings behind it. */
	smp_store_release(&firstfetch_template.word, open ? scope.word : 0);
#ifdef CONFIG_FIRSTFETCH_INSPECT
	if (!open || !(ticket & FIRSTFETCH_TRACED))
		static_branch_disable(&firstfetch_tracers_key);
	if (!open || !writes)
		static_branch_disable(&firstfetch_writes_key);
#endif
}

int ff_wait_for_random(void)
{
	return wait_for_random_bytes();
}

u64 ff_random(void)
{
	return get_random_u64();
}
