// SPDX-License-Identifier: GPL-2.0
/*
 * A driver to practise on; docs/drivers.md walks through it. Each of its devices
 * takes a struct message by write(), and reads the length twice:
 *
 *   /dev/twice-trusting   checks the first value and trusts the second: the bug
 *   /dev/twice-careful    checks that the two agree
 *   /dev/twice-polling    wants to see it change, and says so with a mark
 *
 * Where a real driver would overflow a buffer, this one only warns.
 */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "firstfetch_marks.h"

#define MAX_TEXT 16

struct message {
	u32 len;
	char text[MAX_TEXT];
};

static void deliver(const struct message *message)
{
	WARN(message->len > MAX_TEXT, "twice: a length of %u got past the check\n", message->len);
}

static ssize_t trusting_write(struct file *file, const char __user *buf, size_t count, loff_t *pos)
{
	struct message message;
	u32 len;

	if (get_user(len, (const u32 __user *)buf))
		return -EFAULT;
	if (len > MAX_TEXT || count != sizeof(len) + len)
		return -EINVAL;
	if (copy_from_user(&message, buf, count))
		return -EFAULT;
	deliver(&message);
	return count;
}

static ssize_t careful_write(struct file *file, const char __user *buf, size_t count, loff_t *pos)
{
	struct message message;
	u32 len;

	if (get_user(len, (const u32 __user *)buf))
		return -EFAULT;
	if (len > MAX_TEXT || count != sizeof(len) + len)
		return -EINVAL;
	if (copy_from_user(&message, buf, count))
		return -EFAULT;
	if (message.len != len)
		return -EAGAIN;
	deliver(&message);
	return count;
}

static ssize_t polling_write(struct file *file, const char __user *buf, size_t count, loff_t *pos)
{
	u32 before, after;

	if (count < sizeof(before))
		return -EINVAL;
	if (get_user(before, (const u32 __user *)buf))
		return -EFAULT;
	cond_resched();
	/* Another thread cancels the request by changing the word. */
	if (firstfetch_fresh(get_user(after, (const u32 __user *)buf)))
		return -EFAULT;
	return after == before ? count : -ECANCELED;
}

static const struct file_operations trusting = { .owner = THIS_MODULE, .write = trusting_write };
static const struct file_operations careful = { .owner = THIS_MODULE, .write = careful_write };
static const struct file_operations polling = { .owner = THIS_MODULE, .write = polling_write };

static struct miscdevice devices[] = {
	{ .minor = MISC_DYNAMIC_MINOR, .name = "twice-trusting", .fops = &trusting },
	{ .minor = MISC_DYNAMIC_MINOR, .name = "twice-careful", .fops = &careful },
	{ .minor = MISC_DYNAMIC_MINOR, .name = "twice-polling", .fops = &polling },
};

static void deregister(int count)
{
	while (count--)
		misc_deregister(&devices[count]);
}

static int __init twice_init(void)
{
	for (int i = 0; i < ARRAY_SIZE(devices); i++) {
		int err = misc_register(&devices[i]);

		if (err) {
			deregister(i);
			return err;
		}
	}
	return 0;
}
module_init(twice_init);

static void __exit twice_exit(void)
{
	deregister(ARRAY_SIZE(devices));
}
module_exit(twice_exit);

MODULE_DESCRIPTION("Double fetches for firstfetch to find");
MODULE_LICENSE("GPL");
