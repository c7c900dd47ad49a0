/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FIRSTFETCH_SYS_READ_H
#define FIRSTFETCH_SYS_READ_H

#include <linux/types.h>

/*
 * Reads any untagged address up to the very byte that faults, and fails for the
 * kernel's. Returns how many bytes it read. No hook sees it, and it takes no
 * page fault. Each architecture implements it in module/arch/.
 */
size_t ff_read(void *dst, unsigned long src, size_t n);

#endif /* FIRSTFETCH_SYS_READ_H */
