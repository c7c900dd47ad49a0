/* SPDX-License-Identifier: GPL-2.0 */
/* How the current task entered the kernel. Each architecture implements it in module/arch/. */
#ifndef FIRSTFETCH_SYS_ENTRY_H
#define FIRSTFETCH_SYS_ENTRY_H

#include <linux/types.h>

/* Whether the task came in through the entry point for 32-bit system calls. */
bool ff_in_compat_entry(void);
/* The number of the system call in the task's registers. */
int ff_requested_syscall(void);

#endif /* FIRSTFETCH_SYS_ENTRY_H */
