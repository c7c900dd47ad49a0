// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/rculist.h>

#include "this_module.h"

/* Rust's module! has no one spelling of this for every kernel. */
MODULE_AUTHOR("The firstfetch authors");
MODULE_VERSION(FF_VERSION);

/*
 * `rmmod --force` overrides a reference, but not another module's use of this
 * one. So the module becomes its own user. It exports nothing, so nobody else
 * writes that list.
 */
static void use_self(void)
{
#ifdef CONFIG_MODULE_UNLOAD
	/* struct module_use, which newer kernels keep to themselves. */
	static struct {
		struct list_head source_list, target_list;
		struct module *source, *target;
	} use = { .source = THIS_MODULE, .target = THIS_MODULE };

	/* /proc/modules may be reading it. */
	if (list_empty(&THIS_MODULE->source_list))
		list_add_rcu(&use.source_list, &THIS_MODULE->source_list);
#endif
}

bool ff_hold_module(void)
{
	if (!try_module_get(THIS_MODULE))
		return false;
	use_self();
	return true;
}
