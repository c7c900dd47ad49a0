// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/jiffies.h>
#include <linux/user_namespace.h>

#include "ratelimit.h"

/*
 * A user namespace can have thousands of uids, and more namespaces within it.
 * They all count as the user who made the outermost one or, if that was root,
 * as that namespace.
 */
u64 ff_current_user(void)
{
	struct user_namespace *ns = current_user_ns();

	if (!ns->parent)
		return __kuid_val(current_uid());
	while (ns->level > 1)
		ns = ns->parent;
	if (uid_eq(ns->owner, GLOBAL_ROOT_UID))
		return BIT_ULL(32) | ns->ns.inum;
	return __kuid_val(ns->owner);
}

u64 ff_milliseconds(void)
{
	return jiffies64_to_msecs(get_jiffies_64());
}
