// SPDX-License-Identifier: GPL-2.0
/*
 * Opens a path many times while a thread flips it between /dev/null and
 * /dev/null~, and counts the calls on which a monitor and the kernel disagree.
 *
 *   bpf CALLS         attaches the BPF monitor, and compares call by call
 *   supervised CALLS  expects a supervisor that allows only /dev/null~
 *   plain CALLS       only makes the calls, for another tool to watch
 *
 * The first two print how many calls the monitor saw with each path, how many
 * it failed to read, and how many the kernel saw otherwise.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/lib.h"
#include "monitor.h"

static char path[64] = FLIP_PATH;

static struct {
	unsigned long plain, flipped, unread, disagreed;
} count;

/* Returns 0 if the kernel saw FLIP_PATH, and ENOENT if it saw the flip. */
static int open_path(void)
{
	int fd = openat(AT_FDCWD, path, O_RDONLY);

	return fd < 0 ? errno : close(fd);
}

static void call_monitored(struct monitor *monitor)
{
	int err;

	monitor->result = -1;
	err = open_path();
	if (err && err != ENOENT)
		ff_die("openat");

	if (monitor->result < 0) {
		count.unread++;
	} else if (monitor->seen[FLIP_AT]) {
		count.flipped++;
		count.disagreed += !err;
	} else {
		count.plain++;
		count.disagreed += !!err;
	}
}

static void call_supervised(void)
{
	int err = open_path();

	if (err == EACCES) {
		count.plain++;
	} else if (!err || err == ENOENT) {
		count.flipped++;
		count.disagreed += !err;
	} else {
		count.unread++;
	}
}

static void pin(pthread_t thread, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	errno = pthread_setaffinity_np(thread, sizeof(set), &set);
	if (errno)
		ff_die("the race needs CPU %d", cpu);
}

static void bad_arguments(void)
{
	fputs("usage: inspect_flip bpf|supervised|plain CALLS\n", stderr);
	exit(2);
}

int main(int argc, char **argv)
{
	struct monitor *monitor = NULL;
	struct ff_flipper flipper;
	bool supervised = false;
	long calls;
	char *end;

	if (argc != 3)
		bad_arguments();
	calls = strtol(argv[2], &end, 10);
	if (calls < 1 || *end)
		bad_arguments();
	if (!strcmp(argv[1], "bpf")) {
		monitor = monitor_load();
		monitor->addr = (uintptr_t)path;
		monitor_attach("on_sys_enter");
	} else if (!strcmp(argv[1], "supervised")) {
		supervised = true;
	} else if (strcmp(argv[1], "plain")) {
		bad_arguments();
	}

	ff_flipper_start(&flipper, path + FLIP_AT, 1, '\0', FLIP_TO);
	pin(flipper.thread, 1);
	pin(pthread_self(), 0);
	for (long i = 0; i < calls; i++) {
		if (monitor)
			call_monitored(monitor);
		else if (supervised)
			call_supervised();
		else
			open_path();
	}
	ff_flipper_stop(&flipper);

	if (monitor || supervised)
		printf("%lu %lu %lu %lu\n", count.plain, count.flipped, count.unread,
		       count.disagreed);
	return 0;
}
