// SPDX-License-Identifier: GPL-2.0
#include <linux/debugfs.h>
#include <linux/kobject.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/sysfs.h>

#include "files.h"

struct ff_sysfs_file {
	struct kobj_attribute attr;
	const void *data;
	ff_show_fn show;
	ff_store_fn store;
};

/* A place is never used twice, so it outlasts its directory. */
static struct ff_sysfs_file files[64];
static atomic_t nr_files;

static ssize_t file_show(struct kobject *kobj, struct kobj_attribute *attr, char *page)
{
	struct ff_sysfs_file *file = container_of(attr, struct ff_sysfs_file, attr);

	return file->show(file->data, page);
}

static ssize_t file_store(struct kobject *kobj, struct kobj_attribute *attr,
			  const char *text, size_t len)
{
	struct ff_sysfs_file *file = container_of(attr, struct ff_sysfs_file, attr);

	return file->store(file->data, text, len);
}

int ff_sysfs_add(struct kobject *dir, const char *name, umode_t mode, const void *data,
		 ff_show_fn show, ff_store_fn store)
{
	int index = atomic_fetch_add_unless(&nr_files, 1, ARRAY_SIZE(files));
	struct ff_sysfs_file *file = &files[index];

	if (WARN_ON(index == ARRAY_SIZE(files)))
		return -ENOSPC;
	sysfs_attr_init(&file->attr.attr);
	file->attr.attr.name = name;
	file->attr.attr.mode = mode;
	file->attr.show = file_show;
	file->attr.store = file_store;
	file->data = data;
	file->show = show;
	file->store = store;
	return sysfs_create_file(dir, &file->attr.attr);
}

static int table_show(struct seq_file *file, void *unused)
{
	ff_show_table(file->private, file);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(table);

struct dentry *ff_debugfs_create(const char *name)
{
	return debugfs_create_dir(name, NULL);
}

static ssize_t action_write(struct file *file, const char __user *text, size_t len, loff_t *pos)
{
	ff_act(file->private_data);
	return len;
}

static const struct file_operations action_fops = {
	.owner = THIS_MODULE,
	.open = simple_open,
	.write = action_write,
};

void ff_debugfs_add(struct dentry *dir, const char *name, void *function, bool is_action)
{
	debugfs_create_file(name, is_action ? 0200 : 0400, dir, function,
			    is_action ? &action_fops : &table_fops);
}

void ff_debugfs_remove(struct dentry *dir)
{
	debugfs_remove(dir);
}
