// SPDX-License-Identifier: GPL-2.0
/*
 * A driver that knows nothing of firstfetch, for DKMS to build. A write to its
 * device fetches the first byte, stores another there, and fetches it again. It
 * fails with ESTALE if the second fetch gets the first value.
 */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/uaccess.h>

static ssize_t twice_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	char first, second;

	if (get_user(first, buf) || put_user(first + 1, (char __user *)buf) ||
	    get_user(second, buf))
		return -EFAULT;
	return first == second ? -ESTALE : len;
}

static const struct file_operations twice_fops = {
	.owner	= THIS_MODULE,
	.write	= twice_write,
};

static struct miscdevice twice_device = {
	.minor	= MISC_DYNAMIC_MINOR,
	.name	= "twice",
	.fops	= &twice_fops,
};
module_misc_device(twice_device);

MODULE_DESCRIPTION("Reads back its own output, for testing firstfetch");
MODULE_LICENSE("GPL");
