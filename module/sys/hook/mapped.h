/* SPDX-License-Identifier: GPL-2.0 */
/* Hearing of the reads that instrumented code makes of shared pages. */
#ifndef FIRSTFETCH_SYS_MAPPED_H
#define FIRSTFETCH_SYS_MAPPED_H

#ifdef CONFIG_FIRSTFETCH_MAPPED
#include <linux/firstfetch_mapped.h>

/* The kernel's own bindings lack these two, and bindgen takes only our names. */
struct ff_mapped_read {
	u64 phys;
	size_t len;
	void *value;
	unsigned long place;
	unsigned long ip;
	unsigned long caller;
};

enum ff_access {
	FF_PLAIN = FIRSTFETCH_PLAIN,
	FF_COPY = FIRSTFETCH_COPY,
	FF_ONCE = FIRSTFETCH_ONCE,
};

/**
 * struct ff_context - what is running on this CPU
 * @task: the address of the current task
 * @sleeps: how often it has slept, if it is a kernel thread whose operations nothing else divides
 * @level: 0 in the task, 1 in a softirq and 2 in an interrupt handler
 * @nr: the system call, or -1
 * @in_process: it runs on behalf of a process
 * @exiting: it is a task that will end no more operations
 */
struct ff_context {
	unsigned long task;
	unsigned long sleeps;
	unsigned int level;
	int nr;
	bool in_process;
	bool exiting;
};

typedef void (*ff_mapped_read_fn)(const struct ff_mapped_read *read);
typedef void (*ff_mapped_end_fn)(void);

/* Only while nothing watches. */
void ff_mapped_watch(ff_mapped_read_fn read, ff_mapped_end_fn end);
/* Waits for the last call. */
void ff_mapped_unwatch(void);

struct ff_context ff_mapped_context(void);
/* The error in the register for the current system call's result, or 0. */
long ff_mapped_call_error(void);
bool ff_mapped_in_module(unsigned long ip);

/* Copies a place's field into @size bytes, and returns its access. Any address will do. */
unsigned int ff_mapped_describe(unsigned long place, char *field, size_t size);
#endif

#endif /* FIRSTFETCH_SYS_MAPPED_H */
