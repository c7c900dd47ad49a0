/* SPDX-License-Identifier: GPL-2.0 */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <err.h>
#include <stddef.h>
#include <stdint.h>

/* Ends the program if a call failed: a row never times a failure. */
#define check(condition)					\
	do {							\
		if (!(condition))				\
			err(1, "failed: %s", #condition);	\
	} while (0)

uint64_t now_ns(void);
unsigned long parse_count(const char *text);
unsigned long setting(const char *name);
void *touched_buffer(size_t size);
void wait_for_success(int pid);
void time_runs(void (*step)(void), unsigned long steps, double units_per_step);

/* A stretch of time, of which print_span() says how much the machine was idle. */
struct span {
	uint64_t start, idle;
};

struct span begin_span(void);
void print_span(struct span span);

/* Each workload takes the arguments that follow its name. */
void run_measure(char **args);
void run_process(char **args);
void run_thread(char **args);
void run_launch(char **args);
void run_file(char **args);
void run_alloc(char **args);
void run_idle_threads(char **args);
void run_writev(char **args);
void run_pipe(char **args);
void run_queue(char **args);
void run_fetch(char **args);
void run_fetch_threads(char **args);

#endif /* WORKLOAD_H */
