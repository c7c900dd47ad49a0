/* SPDX-License-Identifier: GPL-2.0 */
/* Stack traces, kept in the kernel's stack depot. */
#ifndef FIRSTFETCH_SYS_STACK_H
#define FIRSTFETCH_SYS_STACK_H

#include <linux/types.h>

/* Up to 12 of these go to the module and the accessors. A set of them is a u32. */
#define FF_STACK_FRAMES 32

int ff_stack_prepare(void);
/* Returns a handle, or 0 if the depot is not prepared or has no room. */
u32 ff_stack_save(void);
/* Copies up to FF_STACK_FRAMES frames, and returns how many. */
size_t ff_stack_fetch(u32 handle, unsigned long *frames);

#endif /* FIRSTFETCH_SYS_STACK_H */
