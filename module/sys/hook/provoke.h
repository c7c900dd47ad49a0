/* SPDX-License-Identifier: GPL-2.0 */
/* What fault injection needs of the kernel. */
#ifndef FIRSTFETCH_SYS_PROVOKE_H
#define FIRSTFETCH_SYS_PROVOKE_H

#include <linux/types.h>

/* Turns a pid of the caller's namespace into its process's global one, or 0. */
pid_t ff_provoke_find_process(pid_t pid);
bool ff_provoke_descends_from(pid_t process);
/* Only as a system call ends. */
bool ff_provoke_call_failed(void);

#endif /* FIRSTFETCH_SYS_PROVOKE_H */
