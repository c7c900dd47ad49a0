/* SPDX-License-Identifier: GPL-2.0 */
/* For the kernel's futex selftests, in place of a sleep of a fixed length: see suites.py. */
#ifndef ASLEEP_H
#define ASLEEP_H

#include <ctype.h>
#include <dirent.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The character that a format picks from one of a thread's files in /proc, or '?'. */
static inline char thread_file_says(int thread, const char *name, const char *format)
{
	char path[64], found = '?';
	FILE *file;

	snprintf(path, sizeof(path), "/proc/self/task/%d/%s", thread, name);
	file = fopen(path, "r");
	if (file) {
		if (fscanf(file, format, &found) != 1)
			found = '?';
		fclose(file);
	}
	return found;
}

/*
 * The state is S a moment before a thread joins the futex's queue, but its system call's number
 * shows only once it has left the CPU for good. A thread that waits for a page is in state D.
 */
static inline bool sleeps(int thread)
{
	return isdigit(thread_file_says(thread, "syscall", "%c")) &&
	       thread_file_says(thread, "stat", "%*d (%*[^)]) %c") == 'S';
}

static inline bool others_sleep(void)
{
	DIR *threads = opendir("/proc/self/task");
	struct dirent *entry;
	bool asleep = true;

	if (!threads)
		abort();
	while (asleep && (entry = readdir(threads))) {
		int thread = atoi(entry->d_name);

		asleep = !thread || thread == syscall(SYS_gettid) || sleeps(thread);
	}
	closedir(threads);
	return asleep;
}

/* Look twice, since a listing can pass over one thread while another exits. */
static inline void wait_until_others_sleep(void)
{
	do
		usleep(1000);
	while (!others_sleep() || !others_sleep());
}

#endif
