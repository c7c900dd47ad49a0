/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _FIRSTFETCH_SWITCHED_PROBES_H
#define _FIRSTFETCH_SWITCHED_PROBES_H

#include_next <linux/firstfetch_probe.h>
#include <firstfetch_switch.h>

#define class_firstfetch_probe_constructor() firstfetch_switched_guard(firstfetch_probe)

#endif /* _FIRSTFETCH_SWITCHED_PROBES_H */
