// SPDX-License-Identifier: GPL-2.0
/*
 * Highway 1.0, which FFmpeg and other readers of JPEG XL link, runs rdtsc
 * 131,072 times as it is loaded, to measure the counter's resolution for its own
 * benchmarks. Here each of those is a trap, so it would only measure the monitor.
 */
#include <stdint.h>

/* hwy::platform::TimerResolution(), in ticks. */
uint64_t _ZN3hwy8platform15TimerResolutionEv(void)
{
	return 1;
}
