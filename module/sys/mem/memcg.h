/* SPDX-License-Identifier: GPL-2.0 */
/* The current task's memory cgroup. All sizes are in bytes, and nothing here sleeps. */
#ifndef FIRSTFETCH_SYS_MEMCG_H
#define FIRSTFETCH_SYS_MEMCG_H

#include <linux/types.h>

/* The worst figures of the cgroup and its ancestors. */
struct ff_memcg_limits {
	/* The least memory.max or memory.high. Without a limit, this and @free are huge. */
	size_t least;
	/* How far the usage is below those. */
	size_t free;
	/* How far it is above memory.max. */
	size_t excess;
};

struct ff_memcg_limits ff_memcg_limits(void);
/* The page cache that is charged to the cgroup itself. */
size_t ff_memcg_cache(void);
/* No two cgroups have the same at one time. */
u32 ff_memcg_id(void);
/* No two cgroups have the same until the next boot. */
u64 ff_memcg_serial(void);

#endif /* FIRSTFETCH_SYS_MEMCG_H */
