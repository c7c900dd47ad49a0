// SPDX-License-Identifier: GPL-2.0
#include <linux/percpu.h>

#include "pool.h"

static DEFINE_PER_CPU(void *, parked);

void *ff_swap_parked(void *item)
{
	return this_cpu_xchg(parked, item);
}
