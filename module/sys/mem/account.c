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

static bool add(size_t account, ssize_t bytes, size_t most)
{
	size_t sum;

	guard(spinlock_irqsave)(&accounts.xa_lock);
	sum = xa_to_value(xa_load(&accounts, account)) + bytes;
	return sum <= most &&
	       !xa_is_err(__xa_store(&accounts, account, sum ? xa_mk_value(sum) : NULL,
				     __GFP_NOWARN));
}

bool ff_account_take(size_t account, size_t bytes, size_t most)
{
	/* A new node wakes kswapd, and on PREEMPT_RT the lock can sleep. */
	if (irqs_disabled() || (IS_ENABLED(CONFIG_PREEMPT_RT) && !preemptible()))
		return false;
	return add(account, bytes, most);
}

/* Changing or removing an entry allocates nothing. */
void ff_account_give(size_t account, size_t bytes)
{
	add(account, -bytes, SIZE_MAX);
}
