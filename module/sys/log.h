/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FIRSTFETCH_SYS_LOG_H
#define FIRSTFETCH_SYS_LOG_H

#include <linux/types.h>

bool ff_may_log_refusal(void);
bool ff_may_log_report(void);

#endif /* FIRSTFETCH_SYS_LOG_H */
