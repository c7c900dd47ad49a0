// SPDX-License-Identifier: GPL-2.0
/*
 * A gettimeofday() that runs CLOCK_SPEEDUP times too fast, for LD_PRELOAD.
 *
 * Some LMBench programs insist on timing one or two seconds, whatever ENOUGH
 * says. That is billions of emulated instructions, where millions give the same
 * count. The harness divides the speed-up out of what they print.
 */
#include <stdint.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>

static uint64_t speedup;

static void __attribute__((constructor)) read_speedup(void)
{
	const char *text = getenv("CLOCK_SPEEDUP");

	speedup = text ? strtoul(text, NULL, 10) : 0;
	if (!speedup)
		abort();
}

int gettimeofday(struct timeval *restrict time, void *restrict zone)
{
	struct timespec now;
	uint64_t us;

	(void)zone;
	clock_gettime(CLOCK_MONOTONIC, &now);
	us = (now.tv_sec * 1000000000ULL + now.tv_nsec) * speedup / 1000;
	time->tv_sec = us / 1000000;
	time->tv_usec = us % 1000000;
	return 0;
}
