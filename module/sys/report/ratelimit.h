/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FIRSTFETCH_SYS_RATELIMIT_H
#define FIRSTFETCH_SYS_RATELIMIT_H

#include <linux/types.h>

/* Who answers for the current task. Nobody but root can choose between two of these. */
u64 ff_current_user(void);
/* A clock that never goes back. */
u64 ff_milliseconds(void);

#endif /* FIRSTFETCH_SYS_RATELIMIT_H */
