// SPDX-License-Identifier: GPL-2.0
#include <linux/cgroup.h>

#include "cgroup.h"

#ifdef CONFIG_CGROUPS
/* kernfs shows a file's owner only through an inode, and getting one can sleep. */
#include <../fs/kernfs/kernfs-internal.h>

const void *ff_cgroup_current(void)
{
	return task_dfl_cgroup(current);
}

static const struct cgroup *ancestor(const struct cgroup *cgroup, size_t level)
{
	return level <= cgroup->level ? cgroup->ancestors[level] : NULL;
}

const char *ff_cgroup_name(const void *cgroup, size_t level)
{
	const struct cgroup *found = ancestor(cgroup, level);

	/* Cgroup 2 has no renaming. */
	return found ? found->kn->name : NULL;
}

/* A move needs write access to cgroup.procs in the common ancestor of both ends. */
bool ff_cgroup_is_guarded(const void *cgroup, size_t level)
{
	const struct cgroup *found = ancestor(cgroup, level);
	const struct kernfs_node *procs = found ? READ_ONCE(found->procs_file.kn) : NULL;
	const struct kernfs_iattrs *owner;

	if (!procs || READ_ONCE(procs->mode) & 0022)
		return false;
	owner = READ_ONCE(procs->iattr);
	return !owner || uid_eq(owner->ia_uid, GLOBAL_ROOT_UID);
}
#else
const void *ff_cgroup_current(void)
{
	return NULL;
}

const char *ff_cgroup_name(const void *cgroup, size_t level)
{
	return NULL;
}

bool ff_cgroup_is_guarded(const void *cgroup, size_t level)
{
	return false;
}
#endif
