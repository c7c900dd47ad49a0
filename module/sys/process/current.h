/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FIRSTFETCH_SYS_CURRENT_H
#define FIRSTFETCH_SYS_CURRENT_H

#include <linux/sched.h>

/* Fills all TASK_COMM_LEN bytes of @name. */
void ff_current_name(char *name);
uid_t ff_current_uid(void);
/* Who answers for the current task. Nobody but root can choose between two of these. */
u64 ff_current_user(void);
/* The second argument of the system call that it is in. */
unsigned long ff_current_second_argument(void);

/*
 * Each is empty if it is not known, and ends in "..." if it was cut. Spaces,
 * backslashes and all that is not printable ASCII are written as \xNN.
 */
struct ff_paths {
	char cgroup[1024];
	char exe[1024];
	char scratch[2048];
};

#define FF_ESCAPED_NAME (4 * TASK_COMM_LEN)

/* The name, written in the same way, in FF_ESCAPED_NAME bytes. */
void ff_current_escaped_name(char *name);

/* Never sleeps. Returns NULL, or memory for kfree(). */
struct ff_paths *ff_current_paths(void);

#endif /* FIRSTFETCH_SYS_CURRENT_H */
