// SPDX-License-Identifier: GPL-2.0
#include <linux/uaccess.h>

#include "hook/read.h"

size_t ff_read(void *dst, unsigned long src, size_t n)
{
	size_t left;

	src = (unsigned long)mask_user_address((const void __user *)src);
	pagefault_disable();
	left = copy_user_generic(dst, (const void *)src, n);
	pagefault_enable();
	return n - left;
}
