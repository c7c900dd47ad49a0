/* SPDX-License-Identifier: GPL-2.0 */
/* Slab caches, page references, and how much memory there is. */
#ifndef FIRSTFETCH_SYS_MEMORY_H
#define FIRSTFETCH_SYS_MEMORY_H

#include <linux/bits.h>
#include <linux/types.h>

struct kmem_cache;

/* How an allocation or a charge is made. With neither of these it does not wait. */
#define FF_ALLOC_RECLAIM	1	/* reclaim for it, if the fetch could sleep */
#define FF_ALLOC_RESERVES	2	/* at the last, allocate from the atomic reserves */

struct kmem_cache *ff_slab_create(const char *name, unsigned int size);
void *ff_slab_alloc(struct kmem_cache *slab, unsigned int how);
/* Charges a new buffer to the task's memory cgroup, if that has room. */
bool ff_slab_charge(void *buffer, unsigned int how);
/* Charges it even if there is none. */
bool ff_slab_overdraw(void *buffer);
void ff_slab_free(struct kmem_cache *slab, void *buffer);

/* Takes a reference on the folio around @byte, and returns that. */
void *ff_get_folio(const void *byte);
void ff_put_folio(void *folio);

/* Whether page faults are disabled, so that the fetch's caller expects it to end short. */
bool ff_is_atomic(void);
/* Whether an allocation that does not wait is safe, whatever a probe has interrupted. */
bool ff_may_reenter_allocator(void);
/* Whether the kernel wipes all memory that it frees: init_on_free. */
bool ff_wipes_on_free(void);

/* Both are in bytes. */
size_t ff_total_memory(void);
size_t ff_available_memory(void);

#endif /* FIRSTFETCH_SYS_MEMORY_H */
