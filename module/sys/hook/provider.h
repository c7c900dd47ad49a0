/* SPDX-License-Identifier: GPL-2.0 */
/* Becoming the kernel's provider of double-fetch protection. */
#ifndef FIRSTFETCH_SYS_PROVIDER_H
#define FIRSTFETCH_SYS_PROVIDER_H

#include <linux/firstfetch_hooks.h>

int ff_attach(const struct firstfetch_hooks *hooks);
/*
 * The kernel serves @monitors, and tells of @writes, only on request. If @on,
 * this adds what is wanted, and otherwise it takes away what is not. May sleep.
 */
void ff_request(bool on, bool monitors, bool writes);
void ff_set_enforcing(bool on);

/* Waits until ff_random() is unpredictable. */
int ff_wait_for_random(void);
u64 ff_random(void);

#endif /* FIRSTFETCH_SYS_PROVIDER_H */
