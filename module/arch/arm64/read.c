// SPDX-License-Identifier: GPL-2.0
#include <linux/uaccess.h>
#include <asm/firstfetch.h>

#include "hook/read.h"

/* It ignores tags, which the kernel checks: see <asm/firstfetch.h>. */
size_t ff_read(void *dst, unsigned long src, size_t n)
{
	const void __user *from = __uaccess_mask_ptr((const void __user *)src);
	size_t left = n, before;

	pagefault_disable();
	firstfetch_ignore_tags(true);
	/* The copy can give up well short of a fault, but gets any byte that comes first. */
	do {
		before = left;
		left = __arch_copy_from_user(dst + n - left, from + n - left, left);
	} while (left && left != before);
	firstfetch_ignore_tags(false);
	pagefault_enable();
	return n - left;
}
