// SPDX-License-Identifier: GPL-2.0
#include <linux/memcontrol.h>

#include "memcg.h"

#ifdef CONFIG_MEMCG
/* Under the RCU read lock. With cgroup_disable=memory, every task is in the root. */
static struct mem_cgroup *own_memcg(void)
{
	return mem_cgroup_from_css(task_css(current, memory_cgrp_id));
}

struct ff_memcg_limits ff_memcg_limits(void)
{
	long least = PAGE_COUNTER_MAX, free = PAGE_COUNTER_MAX, excess = 0;
	struct page_counter *counter;

	guard(rcu)();
	/* The root has no limit. */
	for (counter = &own_memcg()->memory; counter->parent; counter = counter->parent) {
		long hard = READ_ONCE(counter->max), used = page_counter_read(counter);
		long limit = min_t(long, hard, READ_ONCE(counter->high));

		least = min(least, limit);
		free = min(free, max(limit - used, 0L));
		excess = max(excess, used - hard);
	}
	return (struct ff_memcg_limits){ least * PAGE_SIZE, free * PAGE_SIZE, excess * PAGE_SIZE };
}

/* The statistics behind memory.stat are not exported, and lag by seconds. These are exact. */
static long cache_in_zone(struct mem_cgroup_per_node *node, int zone)
{
	long listed = READ_ONCE(node->lru_zone_size[zone][LRU_INACTIVE_FILE]) +
		      READ_ONCE(node->lru_zone_size[zone][LRU_ACTIVE_FILE]);
	long in_generations = 0;

#ifdef CONFIG_LRU_GEN
	for (int gen = 0; gen < MAX_NR_GENS; gen++)
		in_generations += READ_ONCE(node->lruvec.lrugen.nr_pages[gen][LRU_GEN_FILE][zone]);
#endif
	return max3(listed, in_generations, 0L);
}

size_t ff_memcg_cache(void)
{
	long pages = 0;
	int node;

	guard(rcu)();
	for_each_node_state(node, N_MEMORY)
		for (int zone = 0; zone < MAX_NR_ZONES; zone++)
			pages += cache_in_zone(own_memcg()->nodeinfo[node], zone);
	return pages * PAGE_SIZE;
}

u32 ff_memcg_id(void)
{
	guard(rcu)();
	return own_memcg()->css.id;
}

u64 ff_memcg_serial(void)
{
	guard(rcu)();
	return own_memcg()->css.serial_nr;
}
#else
struct ff_memcg_limits ff_memcg_limits(void)
{
	return (struct ff_memcg_limits){ .least = SIZE_MAX, .free = SIZE_MAX };
}

size_t ff_memcg_cache(void)
{
	return 0;
}

u32 ff_memcg_id(void)
{
	return 0;
}

u64 ff_memcg_serial(void)
{
	return 0;
}
#endif
