// SPDX-License-Identifier: GPL-2.0
#include <linux/cgroup.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/ptrace.h>
#include <linux/sched.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/string_helpers.h>
#include <linux/user_namespace.h>
#include <asm/syscall.h>

#include "current.h"

void ff_current_name(char *name)
{
	/* Not get_task_comm(): the fetch may be under task_lock() already. */
	memcpy(name, current->comm, TASK_COMM_LEN);
}

uid_t ff_current_uid(void)
{
	return from_kuid_munged(&init_user_ns, current_uid());
}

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

unsigned long ff_current_second_argument(void)
{
	unsigned long args[6];

	syscall_get_arguments(current, current_pt_regs(), args);
	return args[1];
}

static void escape(char *dst, size_t size, const char *text)
{
	const unsigned int how = ESCAPE_HEX | ESCAPE_NAP | ESCAPE_APPEND;
	size_t len = string_escape_str(text, dst, size, how, " \\");

	if (len < size)
		dst[len] = '\0';
	else
		memcpy(dst + size - sizeof("..."), "...", sizeof("..."));
}

void ff_current_escaped_name(char *name)
{
	char raw[TASK_COMM_LEN];

	ff_current_name(raw);
	raw[TASK_COMM_LEN - 1] = '\0';
	escape(name, FF_ESCAPED_NAME, raw);
}

static void find_cgroup(struct ff_paths *paths)
{
#ifdef CONFIG_CGROUPS
	guard(rcu)();
	cgroup_path(task_dfl_cgroup(current), paths->scratch, sizeof(paths->scratch));
	escape(paths->cgroup, sizeof(paths->cgroup), paths->scratch);
#endif
}

static void find_exe(struct ff_paths *paths)
{
	struct file *exe = NULL;
	const char *path;

	scoped_guard(rcu) {
		if (current->mm)
			exe = get_file_rcu(&current->mm->exe_file);
	}
	if (!exe)
		return;
	path = file_path(exe, paths->scratch, sizeof(paths->scratch));
	if (IS_ERR(path)) {
		snprintf(paths->scratch, sizeof(paths->scratch), ".../%pD", exe);
		path = paths->scratch;
	}
	escape(paths->exe, sizeof(paths->exe), path);
	fput(exe);
}

struct ff_paths *ff_current_paths(void)
{
	struct ff_paths *paths;

	/* There the allocator's locks can sleep, and so can that of kernfs. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT) && !preemptible())
		return NULL;
	paths = kzalloc(sizeof(*paths), __GFP_NOWARN);
	if (paths) {
		find_cgroup(paths);
		find_exe(paths);
	}
	return paths;
}
