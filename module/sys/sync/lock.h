/* SPDX-License-Identifier: GPL-2.0 */
/* Locks that start out as zeroes, so that they can be part of a Rust static, and RCU's. */
#ifndef FIRSTFETCH_SYS_LOCK_H
#define FIRSTFETCH_SYS_LOCK_H

#include <linux/mutex.h>
#include <linux/spinlock.h>

struct ff_spinlock {
	bool ready;
	struct lock_class_key key;
	raw_spinlock_t lock;
};

struct ff_mutex {
	bool ready;
	struct lock_class_key key;
	struct mutex lock;
};

unsigned long ff_spin_lock(struct ff_spinlock *spinlock);
void ff_spin_unlock(struct ff_spinlock *spinlock, unsigned long flags);
void ff_mutex_lock(struct ff_mutex *mutex);

void ff_rcu_read_lock(void);
void ff_rcu_read_unlock(void);

#endif /* FIRSTFETCH_SYS_LOCK_H */
