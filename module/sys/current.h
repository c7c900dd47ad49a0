/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FIRSTFETCH_SYS_CURRENT_H
#define FIRSTFETCH_SYS_CURRENT_H

#include <linux/types.h>

/* Fills all TASK_COMM_LEN bytes of @name. */
void ff_current_name(char *name);
pid_t ff_current_pid(void);
uid_t ff_current_uid(void);

#endif /* FIRSTFETCH_SYS_CURRENT_H */
