/* SPDX-License-Identifier: GPL-2.0 */
/* The current task's place in the cgroup 2 hierarchy, whatever its namespace. */
#ifndef FIRSTFETCH_SYS_CGROUP_H
#define FIRSTFETCH_SYS_CGROUP_H

#include <linux/types.h>

/* These are called under the RCU read lock. @level is 0 for the root. */
const void *ff_cgroup_current(void);
/* The name of the ancestor at @level, or NULL if @cgroup is not that deep. */
const char *ff_cgroup_name(const void *cgroup, size_t level);
/* Whether only root can move a task from one branch of that ancestor to another. */
bool ff_cgroup_is_guarded(const void *cgroup, size_t level);

#endif /* FIRSTFETCH_SYS_CGROUP_H */
