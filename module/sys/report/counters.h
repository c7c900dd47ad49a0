/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FIRSTFETCH_SYS_COUNTERS_H
#define FIRSTFETCH_SYS_COUNTERS_H

#include <linux/percpu.h>

/* Room for the variants of counters::Counter. */
#define FF_MAX_COUNTERS 16

DECLARE_PER_CPU(u64, ff_counters[FF_MAX_COUNTERS]);

u64 ff_counter_sum(unsigned int counter);
/* Tracers' reads that the kernel could not pass on since we attached. */
u64 ff_missed_reads(void);

#endif /* FIRSTFETCH_SYS_COUNTERS_H */
