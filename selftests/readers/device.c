// SPDX-License-Identifier: GPL-2.0
/*
 * A driver that reads the same bytes twice in the ways that a gate could miss or
 * confuse. Each request of /dev/readers takes two characters, and uses neither.
 */
#include <linux/fs.h>
#include <linux/kstrtox.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "slices.h"

#define READERS(n) _IO('r', n)

static noinline long through_library(const char __user *from)
{
	unsigned int number;
	loff_t at = 0;
	char text[2];

	if (kstrtouint_from_user(from, sizeof(text), 10, &number))
		return -EINVAL;
	return simple_write_to_buffer(text, sizeof(text), &at, from, sizeof(text)) < 0;
}

static __always_inline long inlined_one(const char __user *from)
{
	char text[2];

	if (get_user(text[0], from))
		return -EFAULT;
	return copy_from_user(text, from, sizeof(text)) ? -EFAULT : 0;
}

static __always_inline long inlined_other(const char __user *from)
{
	u16 whole;
	char last;

	if (get_user(whole, (const u16 __user *)from))
		return -EFAULT;
	return copy_from_user(&last, from + 1, sizeof(last)) ? -EINVAL : 0;
}

static noinline long shared(const char __user *from)
{
	char first, again;

	if (get_user(first, from))
		return -EFAULT;
	return get_user(again, from);
}

static long readers_ioctl(struct file *file, unsigned int request, unsigned long arg)
{
	const char __user *from = (const char __user *)arg;

	switch (request) {
	case READERS(1):
		return through_library(from);
	case READERS(2):
		return readers_in_rust(from) ? 0 : -EFAULT;
	case READERS(3):
		return file->f_flags & O_APPEND ? inlined_other(from) : inlined_one(from);
	case READERS(4):
	case READERS(5):
		return shared(from);
	}
	return -ENOTTY;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = readers_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "readers",
	.fops = &operations,
};
module_misc_device(device);

MODULE_DESCRIPTION("Double fetches for the tests of firstfetch's gate");
MODULE_LICENSE("GPL");
