// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a command and prints how long it took and how much of that the machine
 * was idle. When instructions are counted, an idle guest's clock jumps to the
 * next timer, so a figure is only a count if there was no idle time in it.
 */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "workload.h"

/*
 * /proc/stat counts in hundredths of a second, which is ten million instructions.
 * Linux 7.3 shows only when each CPU last went idle. The result is then the sum of
 * those times, and not @exact.
 */
static uint64_t idle_ns(bool *exact)
{
	FILE *timers = fopen("/proc/timer_list", "re");
	uint64_t total = 0, entered = 0, ns;
	int fields = 0;
	char line[256];

	check(timers);
	while (fgets(line, sizeof(line), timers)) {
		if (sscanf(line, " .idle_sleeptime : %" SCNu64, &ns) == 1 ||
		    sscanf(line, " .iowait_sleeptime : %" SCNu64, &ns) == 1) {
			total += ns;
			fields++;
		} else if (sscanf(line, " .idle_entrytime : %" SCNu64, &ns) == 1) {
			entered += ns;
		}
	}
	fclose(timers);
	if (!fields && !entered)
		errx(1, "/proc/timer_list shows no idle time");
	*exact = fields;
	return fields ? total : entered;
}

struct span begin_span(void)
{
	bool exact;
	uint64_t idle = idle_ns(&exact);

	return (struct span) { .idle = idle, .start = now_ns() };
}

void print_span(struct span span)
{
	bool exact;
	uint64_t elapsed = now_ns() - span.start;
	uint64_t idle = idle_ns(&exact) - span.idle;

	/* An idle time of unknown length counts as the whole span. */
	if (idle && !exact)
		idle = elapsed;
	printf("elapsed=%" PRIu64 " idle=%" PRIu64 "\n", elapsed, idle);
}

void run_measure(char **args)
{
	struct span span = begin_span();
	pid_t pid = fork();

	check(pid >= 0);
	if (!pid) {
		execvp(args[0], args);
		err(127, "%s", args[0]);
	}
	wait_for_success(pid);
	print_span(span);
}
