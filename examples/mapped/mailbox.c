// SPDX-License-Identifier: GPL-2.0
/*
 * A driver to practise on; docs/mapped.md walks through it. A program maps one
 * page of a device, puts a struct letter there, and calls fsync() to send it:
 *
 *   /dev/mailbox-trusting   checks the length in the page, and then copies: the bug
 *   /dev/mailbox-careful    copies first, and checks the copy
 *
 * Where a real driver would overflow a buffer, this one only warns.
 */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>

#define MAX_TEXT 16

struct letter {
	u32 len;
	char text[MAX_TEXT];
};

static void deliver(const struct letter *letter)
{
	WARN(letter->len > MAX_TEXT, "mailbox: a length of %u got past the check\n", letter->len);
}

static int trusting_send(struct file *file, loff_t start, loff_t end, int datasync)
{
	const struct letter *shared = file->private_data;
	struct letter letter;

	if (shared->len > MAX_TEXT)
		return -EINVAL;
	letter = *shared;
	deliver(&letter);
	return 0;
}

static int careful_send(struct file *file, loff_t start, loff_t end, int datasync)
{
	struct letter letter;

	memcpy(&letter, file->private_data, sizeof(letter));
	/* Or the compiler may read the page again in place of the copy. */
	barrier_data(&letter);
	if (letter.len > MAX_TEXT)
		return -EINVAL;
	deliver(&letter);
	return 0;
}

static int mailbox_open(struct inode *inode, struct file *file)
{
	file->private_data = (void *)get_zeroed_page(GFP_KERNEL);
	return file->private_data ? 0 : -ENOMEM;
}

static int mailbox_release(struct inode *inode, struct file *file)
{
	free_page((unsigned long)file->private_data);
	return 0;
}

static int mailbox_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct page *page = virt_to_page(file->private_data);

	return vm_map_pages(vma, &page, 1);
}

static const struct file_operations trusting = {
	.owner = THIS_MODULE,
	.open = mailbox_open,
	.release = mailbox_release,
	.mmap = mailbox_mmap,
	.fsync = trusting_send,
};

static const struct file_operations careful = {
	.owner = THIS_MODULE,
	.open = mailbox_open,
	.release = mailbox_release,
	.mmap = mailbox_mmap,
	.fsync = careful_send,
};

static struct miscdevice devices[] = {
	{ .minor = MISC_DYNAMIC_MINOR, .name = "mailbox-trusting", .fops = &trusting },
	{ .minor = MISC_DYNAMIC_MINOR, .name = "mailbox-careful", .fops = &careful },
};

static int __init mailbox_init(void)
{
	int err = misc_register(&devices[0]);

	if (err)
		return err;
	err = misc_register(&devices[1]);
	if (err)
		misc_deregister(&devices[0]);
	return err;
}
module_init(mailbox_init);

static void __exit mailbox_exit(void)
{
	misc_deregister(&devices[1]);
	misc_deregister(&devices[0]);
}
module_exit(mailbox_exit);

MODULE_DESCRIPTION("A double fetch from a mapped page, for firstfetch to find");
MODULE_LICENSE("GPL");
