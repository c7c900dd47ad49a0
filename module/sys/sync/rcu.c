// SPDX-License-Identifier: GPL-2.0
#include <linux/rcupdate.h>
#include <linux/vmalloc.h>

#include "rcu.h"

void *ff_rcu_zalloc(size_t size)
{
	return vzalloc(size);
}

void ff_rcu_free(void *memory)
{
	if (!memory)
		return;
	synchronize_rcu();
	vfree(memory);
}

void ff_rcu_wait(void)
{
	synchronize_rcu();
}

void ff_rcu_read_lock(void)
{
	rcu_read_lock();
}

void ff_rcu_read_unlock(void)
{
	rcu_read_unlock();
}
