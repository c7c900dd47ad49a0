// SPDX-License-Identifier: GPL-2.0
/* The basic services of a kernel, called through libc as programs call them. */
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "workload.h"

static void create_process(void)
{
	pid_t pid = fork();

	check(pid >= 0);
	if (!pid)
		_exit(0);
	wait_for_success(pid);
}

void run_process(char **args)
{
	time_runs(create_process, parse_count(args[0]), 1);
}

static void *echo(void *argument)
{
	return argument;
}

static void create_thread(void)
{
	pthread_t thread;
	void *result;

	check(!pthread_create(&thread, NULL, echo, &result));
	check(!pthread_join(thread, &result));
	check(result == &result);
}

void run_thread(char **args)
{
	time_runs(create_thread, parse_count(args[0]), 1);
}

static void launch_program(void)
{
	pid_t pid = fork();

	check(pid >= 0);
	if (!pid) {
		execl("/bench/workload", "workload", "nothing", NULL);
		_exit(127);
	}
	wait_for_success(pid);
}

void run_launch(char **args)
{
	time_runs(launch_program, parse_count(args[0]), 1);
}

static void create_file(void)
{
	static const char contents[32];
	FILE *file = fopen("created", "wx");

	check(file);
	check(fwrite(contents, sizeof(contents), 1, file) == 1);
	check(!fclose(file));
	check(!unlink("created"));
}

void run_file(char **args)
{
	time_runs(create_file, parse_count(args[0]), 1);
}

#define BLOCKS 20000

/* Enough blocks of 4 to 128 bytes that the heap has to grow, and shrinks again. */
static void allocate_blocks(void)
{
	static char *blocks[BLOCKS];

	for (int i = 0; i < BLOCKS; i++) {
		blocks[i] = malloc(4 * (i % 32 + 1));
		check(blocks[i]);
		*blocks[i] = i;
	}
	for (int i = 0; i < BLOCKS; i++) {
		check(*blocks[i] == (char)i);
		free(blocks[i]);
	}
	malloc_trim(0);
}

void run_alloc(char **args)
{
	time_runs(allocate_blocks, parse_count(args[0]), BLOCKS);
}

static long read_gauge(void)
{
	FILE *counter = fopen("/sys/kernel/firstfetch/stats/bytes_held", "re");
	long bytes;

	check(counter);
	check(fscanf(counter, "%ld", &bytes) == 1);
	fclose(counter);
	return bytes;
}

/* A call that fetches twice can leave more behind than one that does not, so both are made. */
static void *fetch_then_idle(void *barrier)
{
	struct timeval timeout = { .tv_sec = 1 };
	int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
	struct stat status;

	check(!stat("/bench/workload", &status));
	check(!setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)));
	pthread_barrier_wait(barrier);
	pause();
	return NULL;
}

/* Prints the bytes, not the time, that a thread keeps once it has fetched. */
void run_idle_threads(char **args)
{
	unsigned long threads = parse_count(args[0]);
	static pthread_barrier_t barrier;
	long before = read_gauge();
	pthread_t thread;

	check(!pthread_barrier_init(&barrier, NULL, threads + 1));
	for (unsigned long i = 0; i < threads; i++)
		check(!pthread_create(&thread, NULL, fetch_then_idle, &barrier));
	pthread_barrier_wait(&barrier);
	printf("cost=%.0f\n", (double)(read_gauge() - before) / threads);
}
