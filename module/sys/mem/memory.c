// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "memory.h"

struct kmem_cache *ff_slab_create(const char *name, unsigned int size)
{
	/* Unmerged, so that bytes the user chose lie beside nothing else. */
	return kmem_cache_create(name, size, SMP_CACHE_BYTES, SLAB_NO_MERGE, NULL);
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

/* With interrupts off we may be within the scheduler, and can wake nobody. */
static gfp_t without_waiting(void)
{
	return __GFP_NOWARN | (irqs_disabled() ? 0 : __GFP_KSWAPD_RECLAIM);
}

/*
 * A fetch may be made under any lock of a file system or a block driver, as
 * device mapper's is, so reclaim starts no I/O and calls into no file system.
 * Nor does it have a task killed.
 */
#define WITH_RECLAIM (GFP_NOIO | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

static bool start_reclaim(unsigned int how)
{
	if (!(how & FF_ALLOC_RECLAIM) || !may_sleep())
		return false;
	/* As a page fault would, in a task that was about to wait. */
	__set_current_state(TASK_RUNNING);
	return true;
}

void *ff_slab_alloc(struct kmem_cache *slab, unsigned int how)
{
	void *buffer;

	if (IS_ENABLED(CONFIG_PREEMPT_RT) && !preemptible())
		return NULL;
	buffer = kmem_cache_alloc(slab, without_waiting());
	if (!buffer && start_reclaim(how))
		buffer = kmem_cache_alloc(slab, WITH_RECLAIM);
	if (!buffer && how & FF_ALLOC_RESERVES)
		buffer = kmem_cache_alloc(slab, without_waiting() | __GFP_HIGH);
	return buffer;
}

bool ff_slab_charge(void *buffer, unsigned int how)
{
	return kmem_cache_charge(buffer, without_waiting()) ||
	       (start_reclaim(how) && kmem_cache_charge(buffer, WITH_RECLAIM));
}

bool ff_slab_overdraw(void *buffer)
{
	return kmem_cache_charge(buffer, without_waiting() | __GFP_HIGH);
}

void ff_slab_free(struct kmem_cache *slab, void *buffer)
{
	kmem_cache_free(slab, buffer);
}

void *ff_get_folio(const void *byte)
{
	struct folio *folio = virt_to_folio(byte);

	folio_get(folio);
	return folio;
}

void ff_put_folio(void *folio)
{
	folio_put(folio);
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
