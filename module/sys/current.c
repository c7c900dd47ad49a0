// SPDX-License-Identifier: GPL-2.0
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
