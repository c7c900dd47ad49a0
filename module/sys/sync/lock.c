// SPDX-License-Identifier: GPL-2.0
/*
 * What an unlocked lock looks like depends on the configuration, and only C
 * macros know. So each lock is initialised here, by whoever takes it first.
 */
#include <linux/rcupdate.h>

#include "lock.h"

static DEFINE_RAW_SPINLOCK(first_use);

unsigned long ff_spin_lock(struct ff_spinlock *spinlock)
{
	unsigned long flags;

	/* Pairs with the release below. */
	if (unlikely(!smp_load_acquire(&spinlock->ready))) {
		guard(raw_spinlock_irqsave)(&first_use);
		if (!spinlock->ready) {
			raw_spin_lock_init(&spinlock->lock);
			lockdep_set_class(&spinlock->lock, &spinlock->key);
			/* Whoever sees this sees an initialised lock. */
			smp_store_release(&spinlock->ready, true);
		}
	}
	raw_spin_lock_irqsave(&spinlock->lock, flags);
	return flags;
}

void ff_spin_unlock(struct ff_spinlock *spinlock, unsigned long flags)
{
	raw_spin_unlock_irqrestore(&spinlock->lock, flags);
}

void ff_mutex_lock(struct ff_mutex *mutex)
{
	scoped_guard(raw_spinlock_irqsave, &first_use) {
		if (!mutex->ready)
			__mutex_init(&mutex->lock, KBUILD_MODNAME, &mutex->key);
		mutex->ready = true;
	}
	mutex_lock(&mutex->lock);
}

void ff_rcu_read_lock(void)
{
	rcu_read_lock();
}

void ff_rcu_read_unlock(void)
{
	rcu_read_unlock();
}
