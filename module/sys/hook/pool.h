/* SPDX-License-Identifier: GPL-2.0 */
/* A place for one pointer on each CPU. */
#ifndef FIRSTFETCH_SYS_POOL_H
#define FIRSTFETCH_SYS_POOL_H

/* Leaves @item with this CPU, and returns what was there: at first, NULL. */
void *ff_swap_parked(void *item);

#endif /* FIRSTFETCH_SYS_POOL_H */
