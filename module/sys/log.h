/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FIRSTFETCH_SYS_LOG_H
#define FIRSTFETCH_SYS_LOG_H

#include <linux/types.h>

bool ff_may_log_refusal(void);
bool ff_may_log_report(void);
/* Logs a core::fmt::Arguments as an error, without the module's name before it. */
void ff_log_line(const void *arguments);

#endif /* FIRSTFETCH_SYS_LOG_H */
