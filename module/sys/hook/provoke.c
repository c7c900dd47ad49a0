// SPDX-License-Identifier: GPL-2.0
#include <linux/cleanup.h>
#include <linux/pid.h>
#include <linux/ptrace.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>
#include <linux/sched/task_stack.h>
#include <asm/syscall.h>

#include "provoke.h"

pid_t ff_provoke_find_process(pid_t pid)
{
	struct task_struct *task;

	guard(rcu)();
	task = pid_task(find_vpid(pid), PIDTYPE_PID);
	return task ? task_tgid_nr(task) : 0;
}

bool ff_provoke_descends_from(pid_t process)
{
	struct task_struct *task;

	guard(rcu)();
	for (task = current; task_pid_nr(task); task = rcu_dereference(task->real_parent)) {
		if (task_tgid_nr(task) == process)
			return true;
	}
	return false;
}

bool ff_provoke_call_failed(void)
{
	return syscall_get_error(current, current_pt_regs());
}
