// SPDX-License-Identifier: GPL-2.0
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/percpu_counter.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "memory.h"

static struct percpu_counter borrowed;

struct kmem_cache *ff_slab_create(const char *name, unsigned int size)
{
	/* Unmerged, so that bytes the user chose lie beside nothing else. */
	return kmem_cache_create(name, size, SMP_CACHE_BYTES, SLAB_NO_MERGE, NULL);
}

void ff_slab_destroy(struct kmem_cache *slab)
{
	kmem_cache_destroy(slab);
}

bool ff_is_atomic(void)
{
	return faulthandler_disabled();
}

/* Wherever an interrupt could come, so could its allocations. PREEMPT_RT allows it none. */
bool ff_may_reenter_allocator(void)
{
	return !IS_ENABLED(CONFIG_PREEMPT_RT) && in_task() && !irqs_disabled();
}

/* Wherever a fetch could wait for a page fault, it can wait for memory. */
static bool may_sleep(void)
{
	return !ff_is_atomic() && !irqs_disabled() && !rcu_preempt_depth();
}

/*
 * A fetch may be made under any lock of a file system or a block driver, as
 * device mapper's is, so no allocation starts I/O or calls into a file system.
 * Nor does any have a task killed.
 */
void *ff_slab_alloc(struct kmem_cache *slab, unsigned int how)
{
	gfp_t gfp = __GFP_NOWARN | (how & FF_ALLOC_CHARGE ? __GFP_ACCOUNT : 0);
	void *buffer;

	if (IS_ENABLED(CONFIG_PREEMPT_RT) && !preemptible())
		return NULL;
	/* With interrupts off we may be within the scheduler, and can wake nobody. */
	if (!irqs_disabled())
		gfp |= __GFP_KSWAPD_RECLAIM;

	buffer = kmem_cache_alloc(slab, gfp);
	if (!buffer && how & FF_ALLOC_RECLAIM && may_sleep()) {
		/* As a page fault would, in a task that was about to wait. */
		__set_current_state(TASK_RUNNING);
		buffer = kmem_cache_alloc(slab, gfp | GFP_NOIO | __GFP_RETRY_MAYFAIL);
	}
	if (!buffer && how & FF_ALLOC_RESERVES)
		buffer = kmem_cache_alloc(slab, gfp | __GFP_HIGH);
	return buffer;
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

bool ff_wipes_on_free(void)
{
	return want_init_on_free();
}

size_t ff_total_memory(void)
{
	return totalram_pages() << PAGE_SHIFT;
}

size_t ff_available_memory(void)
{
	return si_mem_available() << PAGE_SHIFT;
}

size_t ff_cgroup_limit(void)
{
#ifdef CONFIG_MEMCG
	unsigned long pages = PAGE_COUNTER_MAX;
	struct page_counter *counter;
	struct mem_cgroup *memcg;

	guard(rcu)();
	memcg = mem_cgroup_from_task(current);
	for (counter = memcg ? &memcg->memory : NULL; counter; counter = counter->parent)
		pages = min3(pages, READ_ONCE(counter->max), READ_ONCE(counter->high));
	if (pages != PAGE_COUNTER_MAX)
		return pages << PAGE_SHIFT;
#endif
	return SIZE_MAX;
}

int ff_borrowed_init(void)
{
	return percpu_counter_init(&borrowed, 0, GFP_KERNEL);
}

void ff_borrowed_destroy(void)
{
	percpu_counter_destroy(&borrowed);
}

void ff_borrowed_add(ssize_t bytes)
{
	percpu_counter_add_batch(&borrowed, bytes, SZ_64K);
}

size_t ff_borrowed(void)
{
	return percpu_counter_read_positive(&borrowed);
}
