// SPDX-License-Identifier: GPL-2.0
/*
 * Small workloads for the benchmarks. Each prints one "cost=" line per run, in
 * nanoseconds of the guest's clock, and exits with an error if any step failed.
 *
 * RUNS in the environment sets the number of runs; SCALE lengthens each one.
 */
#include <stdio.h>
#include <string.h>

#include "workload.h"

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
	{ "queue", run_queue, 2, "STEPS PORT" },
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
