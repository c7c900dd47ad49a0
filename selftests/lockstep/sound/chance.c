// SPDX-License-Identifier: GPL-2.0
/* Time and random numbers, which must be the same in all variants. */
#include <sched.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/time.h>
#include <time.h>
#include <x86intrin.h>

#include "sound.h"

CASE(time_and_chance)
{
	struct timespec now;
	unsigned int cpu;
	long seen[6] = { getpid(), time(NULL), __rdtsc(), __rdtscp(&cpu), sched_getcpu() };

	check(getrandom(&seen[5], 8, 0) == 8 && !clock_gettime(CLOCK_MONOTONIC, &now));
	show(seen, sizeof(seen));
	show(&now, sizeof(now));
	show((void *)getauxval(AT_RANDOM), 16);
}

static long nanoseconds(void)
{
	struct timespec now;

	check(!clock_gettime(CLOCK_MONOTONIC, &now));
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Enough for several laps of the variants' page, in a parent and its child at once. */
CASE(many_readings)
{
	static long seen[2000];
	struct timeval day;
	pid_t child = -1;

	for (size_t i = 0; i < 2000; i++) {
		if (i == 700)
			child = fork();
		if (i == 1500)
			usleep(50000);
		seen[i] = nanoseconds();
		check(!i || seen[i] >= seen[i - 1]);
	}
	check(seen[1500] - seen[1499] >= 50000000);
	check(!gettimeofday(&day, NULL) && labs(day.tv_sec - time(NULL)) < 600);
	show(seen, sizeof(seen));
	show(&day, sizeof(day));
	check(!child || !status_of(child));
}

/* Often enough for each variant to discard a number that the others keep. */
CASE(temporary_files)
{
	for (int i = 0; i < 60; i++) {
		char directory[] = "tmpXXXXXX", file[] = "tmpXXXXXX.txt";

		check(mkdtemp(directory) && !rmdir(directory));
		check(!close(mkstemps(file, 4)) && !unlink(file));
	}
	check(!fclose(tmpfile()));
}
