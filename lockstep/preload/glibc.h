/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GLIBC_H
#define GLIBC_H

#include <stddef.h>

/* glibc's allocator, by the names that preloading does not replace. */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);

#endif /* GLIBC_H */
