// SPDX-License-Identifier: GPL-2.0
#include <linux/random.h>

#include "provider.h"

int ff_attach(const struct firstfetch_hooks *hooks)
{
#ifdef CONFIG_FIRSTFETCH_INSPECT
	atomic_long_set(&firstfetch_missed_reads, 0);
#endif
	return firstfetch_attach(hooks);
}

void ff_request(bool on, bool monitors, bool writes)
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

void ff_set_enforcing(bool on)
{
	WRITE_ONCE(firstfetch_enforcing, on);
}

int ff_wait_for_random(void)
{
	return wait_for_random_bytes();
}

u64 ff_random(void)
{
	return get_random_u64();
}
