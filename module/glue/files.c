// SPDX-License-Identifier: GPL-2.0
/* Module parameters, and the files in sysfs and debugfs. */
#include <linux/debugfs.h>
#include <linux/kobject.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/sysfs.h>

#include "glue.h"

#define VERSION "0.1.0"

MODULE_VERSION(VERSION);

struct counter_attribute {
	struct kobj_attribute attr;
	enum ff_counter counter;
};

static struct kobject *sysfs_dir;
static struct dentry *debugfs_dir;

static ssize_t knob_show(struct kobject *kobj, struct kobj_attribute *attr, char *page)
{
	return firstfetch_show_knob(attr->attr.name, page);
}

static ssize_t knob_store(struct kobject *kobj, struct kobj_attribute *attr,
			  const char *text, size_t len)
{
	return firstfetch_store_knob(attr->attr.name, text, len) ?: len;
}

static ssize_t version_show(struct kobject *kobj, struct kobj_attribute *attr, char *page)
{
	return sysfs_emit(page, VERSION "\n");
}

static ssize_t counter_show(struct kobject *kobj, struct kobj_attribute *attr, char *page)
{
	s64 sum = ff_counter_sum(container_of(attr, struct counter_attribute, attr)->counter);

	/* A gauge can dip while its CPUs are being added up. */
	return sysfs_emit(page, "%lld\n", max(sum, 0));
}

#define X(name, description)						\
	static char *name##_parameter;					\
	module_param_named(name, name##_parameter, charp, 0);		\
	MODULE_PARM_DESC(name, description);				\
	static struct kobj_attribute name##_attr = __ATTR(name, 0644, knob_show, knob_store);
FF_KNOBS(X)
#undef X

#define X(name)								\
	static struct counter_attribute name##_attr = {			\
		__ATTR(name, 0444, counter_show, NULL), FF_COUNTER_##name \
	};
FF_COUNTERS(X)
#undef X

static struct kobj_attribute version_attr = __ATTR_RO(version);

static struct attribute *knob_attrs[] = {
#define X(name, description) &name##_attr.attr,
	FF_KNOBS(X)
#undef X
	&version_attr.attr,
	NULL
};

static struct attribute *counter_attrs[] = {
#define X(name) &name##_attr.attr.attr,
	FF_COUNTERS(X)
#undef X
	NULL
};

static const struct attribute_group knob_group = { .attrs = knob_attrs };
static const struct attribute_group counter_group = { .name = "stats", .attrs = counter_attrs };
static const struct attribute_group *groups[] = { &knob_group, &counter_group, NULL };

static int pairs_show(struct seq_file *file, void *unused)
{
	firstfetch_show_pairs(file);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(pairs);

static int profile_show(struct seq_file *file, void *unused)
{
	firstfetch_show_profile(file);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(profile);

int ff_apply_parameters(void)
{
	const struct {
		const char *name, *text;
	} parameters[] = {
#define X(name, description) { #name, name##_parameter },
		FF_KNOBS(X)
#undef X
	};
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(parameters) && !err; i++)
		if (parameters[i].text)
			err = firstfetch_set_parameter(parameters[i].name, parameters[i].text);
	return err;
}

int ff_create_files(void)
{
	sysfs_dir = kobject_create_and_add(KBUILD_MODNAME, kernel_kobj);
	if (!sysfs_dir)
		return -ENOMEM;

	debugfs_dir = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("pairs", 0400, debugfs_dir, NULL, &pairs_fops);
	debugfs_create_file("profile", 0400, debugfs_dir, NULL, &profile_fops);
	return sysfs_create_groups(sysfs_dir, groups);
}

void ff_remove_files(void)
{
	debugfs_remove(debugfs_dir);
	kobject_del(sysfs_dir);
	kobject_put(sysfs_dir);
}
