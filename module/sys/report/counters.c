// SPDX-License-Identifier: GPL-2.0
#include <linux/firstfetch_hooks.h>

#include "counters.h"

DEFINE_PER_CPU(u64, ff_counters[FF_MAX_COUNTERS]);

u64 ff_counter_sum(unsigned int counter)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu(ff_counters, cpu)[counter]);
	return sum;
}

u64 ff_missed_reads(void)
{
#ifdef CONFIG_FIRSTFETCH_INSPECT
	return atomic_long_read(&firstfetch_missed_reads);
#else
	return 0;
#endif
}
