/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GLIBC_H
#define GLIBC_H

#include <stdbool.h>
#include <stddef.h>

/* glibc's allocator, by the names that preloading does not replace. */
void *__libc_malloc(size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);

/* The word before a block holds the size of its chunk, and flags in the low bits. */
#define GLIBC_FLAGS	7
#define GLIBC_MAPPED	2

/* Whether the block has a mapping of its own, and so was zero at first. */
static inline bool glibc_is_mapped(const void *block)
{
	return ((const size_t *)block)[-1] & GLIBC_MAPPED;
}

/* As glibc's malloc_usable_size(), which has no second name. */
static inline size_t glibc_room(const void *block)
{
	size_t chunk = ((const size_t *)block)[-1] & ~(size_t)GLIBC_FLAGS;

	return chunk - sizeof(size_t) * (glibc_is_mapped(block) ? 2 : 1);
}

#endif /* GLIBC_H */
