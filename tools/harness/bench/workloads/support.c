// SPDX-License-Identifier: GPL-2.0
/* What every workload needs: a clock, its settings, memory and a timing loop. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>

#include "workload.h"

uint64_t now_ns(void)
{
	struct timespec now;

	check(!clock_gettime(CLOCK_MONOTONIC, &now));
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

unsigned long parse_count(const char *text)
{
	unsigned long count;
	char *end;

	errno = 0;
	count = strtoul(text, &end, 10);
	if (errno || *end || !count || *text == '-')
		errx(2, "not a positive number: %s", text);
	return count;
}

unsigned long setting(const char *name)
{
	const char *text = getenv(name);

	return text ? parse_count(text) : 1;
}

/* Page-aligned and resident, so that no run pays for its faults. */
void *touched_buffer(size_t size)
{
	void *buffer = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(buffer != MAP_FAILED);
	return memset(buffer, 1, size);
}

void wait_for_success(int pid)
{
	int status;

	check(waitpid(pid, &status, 0) == pid);
	if (status)
		errx(1, "a child ended with status %#x", status);
}

/* Makes one run to warm up, then prints the cost of a unit for each further run. */
void time_runs(void (*step)(void), unsigned long steps, double units_per_step)
{
	steps *= setting("SCALE");
	for (unsigned long i = 0; i < steps; i++)
		step();
	for (unsigned long runs = setting("RUNS"); runs; runs--) {
		uint64_t start = now_ns();

		for (unsigned long i = 0; i < steps; i++)
			step();
		printf("cost=%.5f\n", (now_ns() - start) / (steps * units_per_step));
		/* A child that calls exit() must not print the line again. */
		fflush(stdout);
	}
}
