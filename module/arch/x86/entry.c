// SPDX-License-Identifier: GPL-2.0
#include <linux/compat.h>
#include <linux/ptrace.h>

#include "hook/entry.h"

bool ff_in_compat_entry(void)
{
	return in_ia32_syscall();
}

int ff_requested_syscall(void)
{
	return current_pt_regs()->orig_ax;
}
