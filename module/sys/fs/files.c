// SPDX-License-Identifier: GPL-2.0
#include <linux/debugfs.h>
#include <linux/kobject.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/sysfs.h>

#include "files.h"

struct ff_sysfs_file {
	struct kobj_attribute attr;
	struct list_head link;
	const void *data;
	ff_show_fn show;
	ff_store_fn store;
};

struct ff_sysfs_dir {
	struct kobject *kobj;
	struct list_head files;
};

static ssize_t file_show(struct kobject *kobj, struct kobj_attribute *attr, char *page)
{
	struct ff_sysfs_file *file = container_of(attr, struct ff_sysfs_file, attr);

	return file->show(file->data, page);
}

static ssize_t file_store(struct kobject *kobj, struct kobj_attribute *attr,
			  const char *text, size_t len)
{
	struct ff_sysfs_file *file = container_of(attr, struct ff_sysfs_file, attr);

	return file->store ? file->store(file->data, text, len) : -EACCES;
}

struct ff_sysfs_dir *ff_sysfs_create(struct ff_sysfs_dir *parent, const char *name)
{
	struct ff_sysfs_dir *dir = kzalloc(sizeof(*dir), GFP_KERNEL);

	if (!dir)
		return NULL;
	INIT_LIST_HEAD(&dir->files);
	dir->kobj = kobject_create_and_add(name, parent ? parent->kobj : kernel_kobj);
	if (!dir->kobj) {
		kfree(dir);
		return NULL;
	}
	return dir;
}

int ff_sysfs_add(struct ff_sysfs_dir *dir, const char *name, const void *data,
		 ff_show_fn show, ff_store_fn store)
{
	struct ff_sysfs_file *file = kzalloc(sizeof(*file), GFP_KERNEL);

	if (!file)
		return -ENOMEM;
	sysfs_attr_init(&file->attr.attr);
	file->attr.attr.name = name;
	file->attr.attr.mode = store ? 0644 : 0444;
	file->attr.show = file_show;
	file->attr.store = file_store;
	file->data = data;
	file->show = show;
	file->store = store;
	list_add(&file->link, &dir->files);
	return sysfs_create_file(dir->kobj, &file->attr.attr);
}

void ff_sysfs_remove(struct ff_sysfs_dir *dir)
{
	struct ff_sysfs_file *file, *next;

	kobject_del(dir->kobj);
	kobject_put(dir->kobj);
	list_for_each_entry_safe(file, next, &dir->files, link)
		kfree(file);
	kfree(dir);
}

static int table_show(struct seq_file *file, void *unused)
{
	void (*show)(struct seq_file *file) = file->private;

	show(file);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(table);

struct dentry *ff_debugfs_create(const char *name)
{
	return debugfs_create_dir(name, NULL);
}

void ff_debugfs_add(struct dentry *dir, const char *name, void (*show)(struct seq_file *))
{
	debugfs_create_file(name, 0400, dir, show, &table_fops);
}

static ssize_t action_write(struct file *file, const char __user *text, size_t len, loff_t *pos)
{
	void (*act)(void) = file->private_data;

	act();
	return len;
}

static const struct file_operations action_fops = {
	.owner = THIS_MODULE,
	.open = simple_open,
	.write = action_write,
};

void ff_debugfs_add_action(struct dentry *dir, const char *name, void (*act)(void))
{
	debugfs_create_file(name, 0200, dir, act, &action_fops);
}

void ff_debugfs_remove(struct dentry *dir)
{
	debugfs_remove(dir);
}
