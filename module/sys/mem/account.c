// SPDX-License-Identifier: GPL-2.0
#include <linux/xarray.h>

#include "account.h"
#include "process/current.h"
#include "memcg.h"

/* It has only the accounts that are not zero. Its depth does not depend on how many there are. */
static DEFINE_XARRAY_FLAGS(accounts, XA_FLAGS_LOCK_IRQ);

size_t ff_current_account(void)
{
	return (size_t)ff_current_uid() << 32 | ff_memcg_id();
}

bool ff_account_add(size_t account, ssize_t bytes, size_t most)
{
	size_t sum;

	/*
	 * A new node wakes kswapd, and on PREEMPT_RT the lock can sleep. Giving
	 * back changes or removes an entry, which allocates nothing.
	 */
	if (bytes > 0 && (irqs_disabled() || (IS_ENABLED(CONFIG_PREEMPT_RT) && !preemptible())))
		return false;
	guard(spinlock_irqsave)(&accounts.xa_lock);
	sum = xa_to_value(xa_load(&accounts, account)) + bytes;
	return sum <= most &&
	       !xa_is_err(__xa_store(&accounts, account, sum ? xa_mk_value(sum) : NULL,
				     __GFP_NOWARN));
}
