/* SPDX-License-Identifier: GPL-2.0 */
/* RCU, and zeroed memory that is read under it. */
#ifndef FIRSTFETCH_SYS_RCU_H
#define FIRSTFETCH_SYS_RCU_H

#include <linux/types.h>

void *ff_rcu_zalloc(size_t size);
/* Waits for the readers that may still see @memory, and frees it. */
void ff_rcu_free(void *memory);
void ff_rcu_wait(void);
void ff_rcu_read_lock(void);
void ff_rcu_read_unlock(void);

#endif /* FIRSTFETCH_SYS_RCU_H */
