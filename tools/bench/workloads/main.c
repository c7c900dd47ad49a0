// SPDX-License-Identifier: GPL-2.0
/*
 * Small workloads for the benchmarks. Each prints one "cost=" line per run, in
 * nanoseconds of the guest's clock, and exits with an error if any step failed.
 *
 * RUNS in the environment sets the number of runs; SCALE lengthens each one.
 */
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

static unsigned long setting(const char *name)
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

static void run_nothing(char **args)
{
	(void)args;
}

static const struct workload {
	const char *name;
	void (*run)(char **args);
	int min_args;
	const char *usage;
} workloads[] = {
	{ "measure", run_measure, 1, "COMMAND..." },
	{ "nothing", run_nothing, 0, "" },
	{ "process", run_process, 1, "STEPS" },
	{ "thread", run_thread, 1, "STEPS" },
	{ "launch", run_launch, 1, "STEPS" },
	{ "file", run_file, 1, "STEPS" },
	{ "alloc", run_alloc, 1, "STEPS" },
	{ "idle-threads", run_idle_threads, 1, "THREADS" },
	{ "writev", run_writev, 1, "STEPS" },
	{ "pipe", run_pipe, 2, "STEPS BYTES" },
	{ "fetch", run_fetch, 5, "STEPS COUNT BYTES STRIDE ascending|descending|random" },
	{ "fetch-threads", run_fetch_threads, 2, "STEPS THREADS" },
	{ },
};

int main(int argc, char **argv)
{
	const struct workload *workload;

	for (workload = workloads; workload->name; workload++) {
		if (argc >= 2 + workload->min_args && !strcmp(argv[1], workload->name)) {
			workload->run(argv + 2);
			return 0;
		}
	}
	for (workload = workloads; workload->name; workload++)
		fprintf(stderr, "usage: workload %s %s\n", workload->name, workload->usage);
	return 2;
}
