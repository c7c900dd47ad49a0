/* SPDX-License-Identifier: GPL-2.0 */
/* The module's directories in sysfs and debugfs. */
#ifndef FIRSTFETCH_SYS_FILES_H
#define FIRSTFETCH_SYS_FILES_H

#include <linux/types.h>

struct dentry;
struct kobject;
struct seq_file;

/* Each returns the length of the text that it showed or took, or an error. */
typedef ssize_t (*ff_show_fn)(const void *data, char *page);
typedef ssize_t (*ff_store_fn)(const void *data, const char *text, size_t len);

/* @name is not copied. */
int ff_sysfs_add(struct kobject *dir, const char *name, umode_t mode, const void *data,
		 ff_show_fn show, ff_store_fn store);

/* Without debugfs, the result is an error pointer, which the others accept. */
struct dentry *ff_debugfs_create(const char *name);
/* A table can only be read. An action can only be written, and any text calls @function. */
void ff_debugfs_add(struct dentry *dir, const char *name, void *function, bool is_action);
/* Waits for readers and writers. */
void ff_debugfs_remove(struct dentry *dir);

/* debugfs.rs has these. Each calls the Rust function that its file was added with. */
void ff_show_table(void *show, struct seq_file *file);
void ff_act(void *act);

#endif /* FIRSTFETCH_SYS_FILES_H */
