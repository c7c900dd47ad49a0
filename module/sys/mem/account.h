/* SPDX-License-Identifier: GPL-2.0 */
/* A number of bytes for each user in each memory cgroup. Each starts at zero. */
#ifndef FIRSTFETCH_SYS_ACCOUNT_H
#define FIRSTFETCH_SYS_ACCOUNT_H

#include <linux/types.h>

size_t ff_current_account(void);
/* Adds @bytes, unless the account would then have more than @most. Never sleeps. */
bool ff_account_add(size_t account, ssize_t bytes, size_t most);

#endif /* FIRSTFETCH_SYS_ACCOUNT_H */
