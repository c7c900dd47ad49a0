// SPDX-License-Identifier: GPL-2.0
/* Patterns of fetches within one system call, made by the test fixture. */
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>

#include "fixture.h"
#include "workload.h"

#define CALLS_PER_THREAD 1000

static enum ffx_order parse_order(const char *name)
{
	if (!strcmp(name, "ascending"))
		return FFX_ASCENDING;
	if (!strcmp(name, "descending"))
		return FFX_DESCENDING;
	if (!strcmp(name, "random"))
		return FFX_RANDOM;
	errx(2, "no such order: %s", name);
}

/* Returns a descriptor on which FFX_IOC_BULK_RUN makes the planned fetches. */
static int open_plan(struct ffx_bulk plan)
{
	int fd = open(FFX_DEVICE, O_RDWR);

	check(fd >= 0);
	plan.addr = (uintptr_t)touched_buffer(plan.count * plan.stride + plan.len);
	check(!ioctl(fd, FFX_IOC_BULK_PLAN, &plan));
	return fd;
}

static int fixture;

static void fetch_all(void)
{
	check(!ioctl(fixture, FFX_IOC_BULK_RUN));
}

/* The cost of the whole call. */
void run_fetch(char **args)
{
	fixture = open_plan((struct ffx_bulk) {
		.count = parse_count(args[1]),
		.len = parse_count(args[2]),
		.stride = parse_count(args[3]),
		.order = parse_order(args[4]),
		.seed = 1,
	});
	time_runs(fetch_all, parse_count(args[0]), 1);
}

static pthread_barrier_t barrier;

static void *fetch_in_rounds(void *unused)
{
	int fd = open_plan((struct ffx_bulk) { .count = 2, .len = 32, .stride = 64 });

	for (;;) {
		pthread_barrier_wait(&barrier);
		for (int i = 0; i < CALLS_PER_THREAD; i++)
			check(!ioctl(fd, FFX_IOC_BULK_RUN));
		pthread_barrier_wait(&barrier);
	}
	return unused;
}

static void run_round(void)
{
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
}

/* The cost of a call with two small fetches, while several threads make such calls. */
void run_fetch_threads(char **args)
{
	unsigned long threads = parse_count(args[1]);
	pthread_t thread;

	check(!pthread_barrier_init(&barrier, NULL, threads + 1));
	for (unsigned long i = 0; i < threads; i++)
		check(!pthread_create(&thread, NULL, fetch_in_rounds, NULL));
	time_runs(run_round, parse_count(args[0]), threads * CALLS_PER_THREAD);
}
