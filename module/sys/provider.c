// SPDX-License-Identifier: GPL-2.0
#include <linux/random.h>

#include "provider.h"

static_assert(sizeof(struct ff_result) == sizeof(struct firstfetch_result) &&
	      offsetof(struct ff_result, status) == offsetof(struct firstfetch_result, status));
static_assert(sizeof(struct ff_word) == sizeof(struct firstfetch_word) &&
	      offsetof(struct ff_word, err) == offsetof(struct firstfetch_word, err));

int ff_attach(const struct ff_hooks *hooks)
{
#ifdef CONFIG_FIRSTFETCH_INSPECT
	atomic_long_set(&firstfetch_missed_reads, 0);
#endif
	return firstfetch_attach(&(struct firstfetch_hooks){
		.read	= (void *)hooks->read,
		.copy	= (void *)hooks->copy,
		.word	= (void *)hooks->word,
		.event	= hooks->event,
#ifdef CONFIG_FIRSTFETCH_INSPECT
		.wrote	= hooks->wrote,
		.holds	= hooks->holds,
#endif
	});
}

/* Adds to what the kernel does for us if @on, and otherwise takes that away. */
static void ff_request(bool on, bool monitors, bool writes)
{
#ifdef CONFIG_FIRSTFETCH_INSPECT
	static bool hears_writes;

	if (monitors == on)
		firstfetch_serve_monitors(on);
	if (writes != on || hears_writes == on)
		return;
	hears_writes = on;
	if (on)
		static_branch_inc(&firstfetch_writes_key);
	else
		static_branch_dec(&firstfetch_writes_key);
#endif
}

void ff_publish(u32 ticket, bool open, bool monitors, bool writes)
{
	union firstfetch_scope scope = { .ticket = ticket, .gate = FIRSTFETCH_OPEN };

	ff_request(true, open && monitors, open && writes);
	/* A scope that starts with this ticket must see the settings behind it. */
	smp_store_release(&firstfetch_template.word, open ? scope.word : 0);
	ff_request(false, open && monitors, open && writes);
}

int ff_wait_for_random(void)
{
	return wait_for_random_bytes();
}

u64 ff_random(void)
{
	return get_random_u64();
}
