// SPDX-License-Identifier: GPL-2.0
/* Slab caches, page references and per-CPU counters. */
#include <linux/mm.h>
#include <linux/percpu.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "glue.h"

DEFINE_PER_CPU(u64, ff_counters[FF_NR_COUNTERS]);

struct kmem_cache *ff_slab_create(const char *name, unsigned int size)
{
	/* Unmerged, so that bytes the user chose lie beside nothing else. */
	return kmem_cache_create(name, size, SMP_CACHE_BYTES, SLAB_ACCOUNT | SLAB_NO_MERGE, NULL);
}

void ff_slab_destroy(struct kmem_cache *slab)
{
	kmem_cache_destroy(slab);
}

/* Wherever a fetch could wait for a page fault, it can wait for memory. */
bool ff_may_sleep(void)
{
	return !faulthandler_disabled() && !irqs_disabled() && !rcu_preempt_depth() &&
	       task_is_running(current);
}

void *ff_slab_alloc(struct kmem_cache *slab)
{
	/* Reclaim hard, but never have a task killed for the cache's sake. */
	if (ff_may_sleep())
		return kmem_cache_alloc(slab, GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
	if (IS_ENABLED(CONFIG_PREEMPT_RT) && !preemptible())
		return NULL;
	return kmem_cache_alloc(slab, GFP_NOWAIT | __GFP_NOWARN);
}

void ff_slab_free(struct kmem_cache *slab, void *buffer)
{
	kmem_cache_free(slab, buffer);
}

void ff_get_page(const void *byte)
{
	get_page(virt_to_page(byte));
}

void ff_put_page(const void *byte)
{
	put_page(virt_to_page(byte));
}

void *ff_page_address(struct page *page)
{
	return page_address(page);
}

void *ff_vzalloc(size_t size)
{
	return __vmalloc(size, GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN);
}

u64 ff_counter_sum(unsigned int counter)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu(ff_counters, cpu)[counter]);
	return sum;
}
