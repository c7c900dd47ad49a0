// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/pid.h>
#include <linux/sched.h>
#include <linux/string.h>

#include "current.h"

void ff_current_name(char *name)
{
	/* Not get_task_comm(): the fetch may be under task_lock() already. */
	memcpy(name, current->comm, TASK_COMM_LEN);
}

pid_t ff_current_pid(void)
{
	return task_pid_nr(current);
}

uid_t ff_current_uid(void)
{
	return from_kuid_munged(&init_user_ns, current_uid());
}
