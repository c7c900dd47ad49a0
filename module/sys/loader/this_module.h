/* SPDX-License-Identifier: GPL-2.0 */
/* The module as the kernel's loader sees it. */
#ifndef FIRSTFETCH_SYS_THIS_MODULE_H
#define FIRSTFETCH_SYS_THIS_MODULE_H

#include <linux/types.h>

/* Keeps it loaded until reboot. Fails if it is already on its way out. */
bool ff_hold_module(void);

#endif /* FIRSTFETCH_SYS_THIS_MODULE_H */
