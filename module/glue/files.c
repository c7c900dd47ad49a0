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

struct knob {
	struct kobj_attribute attr;
	char *parameter;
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

#define DEFINE_KNOB(name, description)						\
	static struct knob name##_knob = {					\
		.attr = __ATTR(name, 0644, knob_show, knob_store)		\
	};									\
	module_param_named(name, name##_knob.parameter, charp, 0);		\
	MODULE_PARM_DESC(name, description)

DEFINE_KNOB(mode, "off, detect or enforce");
DEFINE_KNOB(tree_threshold, "Ranges past which a call's list becomes a tree");
DEFINE_KNOB(buffer_size, "Size of a region buffer");
DEFINE_KNOB(zero_copy, "0 copies payload like any other fetch");
DEFINE_KNOB(pin_threshold, "Smallest payload that is not copied");
DEFINE_KNOB(pin_limit, "Most bytes pinned by one call");
DEFINE_KNOB(max_bytes, "Most data and metadata held by one call");
DEFINE_KNOB(exempt_syscalls, "System calls that run unprotected");
DEFINE_KNOB(report, "Console reports: off, changed or all");
DEFINE_KNOB(suppress, "FIRST/SECOND pairs of functions not to report");
DEFINE_KNOB(profile, "Whether to keep a fetch profile: off or on");
DEFINE_KNOB(tracers, "Whether BPF reads share the call's view: off or on");
DEFINE_KNOB(lock, "1 refuses unloading and every further write");

/* Parameters are applied in this order, so lock comes last. */
static struct attribute *knob_attrs[] = {
	&mode_knob.attr.attr,
	&tree_threshold_knob.attr.attr,
	&buffer_size_knob.attr.attr,
	&zero_copy_knob.attr.attr,
	&pin_threshold_knob.attr.attr,
	&pin_limit_knob.attr.attr,
	&max_bytes_knob.attr.attr,
	&exempt_syscalls_knob.attr.attr,
	&report_knob.attr.attr,
	&suppress_knob.attr.attr,
	&profile_knob.attr.attr,
	&tracers_knob.attr.attr,
	&lock_knob.attr.attr,
	NULL
};

static struct kobj_attribute version_attr = __ATTR_RO(version);
static struct attribute *version_attrs[] = { &version_attr.attr, NULL };

static ssize_t counter_show(struct kobject *kobj, struct kobj_attribute *attr, char *page);

/* In the order of stats::Counter. */
static struct kobj_attribute counters[FF_NR_COUNTERS] = {
	__ATTR(fetches, 0444, counter_show, NULL),
	__ATTR(double_fetches, 0444, counter_show, NULL),
	__ATTR(changed, 0444, counter_show, NULL),
	__ATTR(refused, 0444, counter_show, NULL),
	__ATTR(extents, 0444, counter_show, NULL),
	__ATTR(pins, 0444, counter_show, NULL),
	__ATTR(tree_conversions, 0444, counter_show, NULL),
	__ATTR(bytes_held, 0444, counter_show, NULL),
};

static struct attribute *counter_attrs[FF_NR_COUNTERS + 1];

static ssize_t counter_show(struct kobject *kobj, struct kobj_attribute *attr, char *page)
{
	s64 sum = ff_counter_sum(attr - counters);

	/* A gauge can dip while its CPUs are being added up. */
	return sysfs_emit(page, "%lld\n", max(sum, 0));
}

static const struct attribute_group knob_group = { .attrs = knob_attrs };
static const struct attribute_group version_group = { .attrs = version_attrs };
static const struct attribute_group counter_group = { .name = "stats", .attrs = counter_attrs };
static const struct attribute_group *groups[] = {
	&knob_group, &version_group, &counter_group, NULL
};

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
	int err = 0;

	for (struct attribute **attr = knob_attrs; *attr && !err; attr++) {
		const char *text = container_of(*attr, struct knob, attr.attr)->parameter;

		if (text)
			err = firstfetch_set_parameter((*attr)->name, text);
	}
	return err;
}

int ff_create_files(void)
{
	for (int i = 0; i < FF_NR_COUNTERS; i++)
		counter_attrs[i] = &counters[i].attr;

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
