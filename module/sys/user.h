/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The module's own reads of user memory, which no hook sees. Each architecture
 * implements them in module/arch/. None takes a page fault: the kernel does
 * that once the module is off the stack.
 */
#ifndef FIRSTFETCH_SYS_USER_H
#define FIRSTFETCH_SYS_USER_H

#include "provider.h"

/* Reads any address, and fails for the kernel's. Returns how many bytes it read. */
size_t ff_read(void *dst, unsigned long src, size_t n);

/*
 * Reads each byte once, stores it in both @dst and @slot, and adds to @end
 * how many it read. The kernel has checked @src.
 */
struct ff_result ff_copy_and_keep(void *dst, unsigned long src, size_t n, unsigned long *end,
				  void *slot);

/* The same, up to and including a NUL. @dst may be @slot. */
struct ff_result ff_string_and_keep(void *dst, unsigned long src, size_t n, unsigned long *end,
				    void *slot);

#endif /* FIRSTFETCH_SYS_USER_H */
