// SPDX-License-Identifier: GPL-2.0
/*
 * The write accessors while firstfetch_writes(). They are out of line and make
 * the write themselves, so that the usual path keeps nothing alive for them.
 */
#include <linux/export.h>
#include <linux/uaccess.h>

__firstfetch_rare unsigned long
firstfetch_copy_to_user(void __user *dst, const void *src, unsigned long size)
{
	unsigned long left = copy_user_generic((__force void *)dst, src, size);

	firstfetch_wrote(dst, src, size - left);
	return left;
}
EXPORT_SYMBOL(firstfetch_copy_to_user);

__firstfetch_rare unsigned long firstfetch_clear_user(void __user *dst, unsigned long size)
{
	unsigned long left = raw_clear_user(dst, size);

	firstfetch_wrote(dst, NULL, size - left);
	return left;
}
EXPORT_SYMBOL(firstfetch_clear_user);

/* One store of the value's own size, since user space may be polling it. */
static __always_inline int put_and_tell(void __user *dst, u64 val, size_t n)
{
	int err;

	if (n == sizeof(u8))
		err = do_put_user_call(put_user_nocheck, val, (u8 __user *)dst);
	else if (n == sizeof(u16))
		err = do_put_user_call(put_user_nocheck, val, (u16 __user *)dst);
	else if (n == sizeof(u32))
		err = do_put_user_call(put_user_nocheck, val, (u32 __user *)dst);
	else
		err = do_put_user_call(put_user_nocheck, val, (u64 __user *)dst);
	if (!err)
		firstfetch_wrote(dst, &val, n);
	return err;
}

__firstfetch_rare int firstfetch_put_user_nocheck(void __user *dst, u64 val, size_t n)
{
	return put_and_tell(dst, val, n);
}
EXPORT_SYMBOL(firstfetch_put_user_nocheck);

__firstfetch_rare int firstfetch_put_user(void __user *dst, u64 val, size_t n)
{
	return put_and_tell(mask_user_address(dst), val, n);
}
EXPORT_SYMBOL(firstfetch_put_user);
