/* SPDX-License-Identifier: GPL-2.0 */
/* For the kernel's futex selftests, in place of a sleep of a fixed length: see suites.py. */
#ifndef ASLEEP_H
#define ASLEEP_H

#include <dirent.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A thread that waits for a page is in state D. In these programs, S means a futex. */
static inline bool sleeps_or_is_gone(int thread)
{
	char path[64], state = 'S';
	FILE *stat;

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", thread);
	stat = fopen(path, "r");
	if (!stat)
		return true;
	if (fscanf(stat, "%*d (%*[^)]) %c", &state) != 1)
		state = '?';
	fclose(stat);
	return state == 'S';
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

		asleep = !thread || thread == syscall(SYS_gettid) || sleeps_or_is_gone(thread);
	}
	closedir(threads);
	return asleep;
}

static inline void wait_until_others_sleep(void)
{
	do
		usleep(1000);
	while (!others_sleep());
}

#endif
