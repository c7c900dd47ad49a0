/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The module's own reads of user memory, which no hook sees. Each architecture
 * implements them in module/arch/. None takes a page fault: the kernel does
 * that once the module is off the stack. Where a stock copy survives a fault at
 * its destination, as on x86, these end short there too.
 */
#ifndef FIRSTFETCH_SYS_USER_H
#define FIRSTFETCH_SYS_USER_H

#include "provider.h"

/* Reads any address, and fails for the kernel's. Returns how many bytes it read. */
size_t ff_read(void *dst, unsigned long src, size_t n);

/* Copies bytes that are held, and returns how many arrived. */
size_t ff_deliver(void *dst, const void *src, size_t n);

/*
 * Returns whether @src can be read and equals @first. No byte but those of
 * @first is stored in @dst: if so, all of them. The kernel has checked @src.
 */
bool ff_replay(void *dst, unsigned long src, size_t n, const void *first);

/* From this size on, two block copies beat storing each word twice. */
#define FF_BLOCK_MIN 64

/*
 * These read each byte once, store it in both @dst and @slot, and add to @end
 * how many they read. The kernel has checked @src. The first is for fewer than
 * FF_BLOCK_MIN bytes, and the second for the rest.
 */
struct ff_result ff_words_and_keep(void *dst, unsigned long src, size_t n, unsigned long *end,
				   void *slot);
struct ff_result ff_block_and_keep(void *dst, unsigned long src, size_t n, unsigned long *end,
				   void *slot);

/* The same, up to and including a NUL. @dst may be @slot. */
struct ff_result ff_string_and_keep(void *dst, unsigned long src, size_t n, unsigned long *end,
				    void *slot);

#endif /* FIRSTFETCH_SYS_USER_H */
