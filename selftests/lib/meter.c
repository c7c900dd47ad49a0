// SPDX-License-Identifier: GPL-2.0
/* Measuring what the cache holds during a call. */
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <unistd.h>

#include "memory.h"

#define DEBUGFS	"/sys/kernel/debug"
#define PROFILE	DEBUGFS "/firstfetch/profile"

static bool running_alone(void)
{
	char text[128];

	/* With PREEMPT_RT, the thread that ended our sleep is still waiting to finish. */
	sched_yield();
	if (ff_read_file("/proc/loadavg", text, sizeof(text)) < 0)
		ff_die("cannot read /proc/loadavg");
	return strstr(text, " 1/");
}

long long meter_floor(void)
{
	double deadline = ff_now() + FF_PATIENCE;

	ff_freeze_bystanders();
	for (int quiet = 0; quiet < 3 && ff_now() < deadline; usleep(5000))
		quiet = running_alone() ? quiet + 1 : 0;
	return ff_stat("bytes_held");
}

long long machine_memory(const char *key)
{
	char text[FF_PAGE];
	const char *line;

	/* Each CPU keeps some of the counts to itself. */
	if (ff_write_file("/proc/sys/vm/stat_refresh", "1") ||
	    ff_read_file("/proc/meminfo", text, sizeof(text)) < 0)
		ff_die("cannot read /proc/meminfo");
	line = strstr(text, key);
	if (!line) {
		errno = ENOENT;
		ff_die("/proc/meminfo has no %s", key);
	}
	return atoll(line + strlen(key)) * KIB;
}

static void *sample(void *arg)
{
	struct meter *meter = arg;

	meter->floor = ff_stat("bytes_held");
	meter->peak = meter->floor;
	pthread_barrier_wait(&meter->started);
	while (!__atomic_load_n(&meter->stop, __ATOMIC_RELAXED)) {
		long long held = ff_stat("bytes_held");

		meter->peak = MAX(meter->peak, held);
		usleep(10000);
	}
	return NULL;
}

void meter_start(struct meter *meter)
{
	*meter = (struct meter){};
	ff_freeze_bystanders();
	if (access(PROFILE, F_OK) && mount("debugfs", DEBUGFS, "debugfs", 0, NULL))
		ff_die("cannot find " PROFILE);
	errno = -(ff_set("profile", "off") ?: ff_set("profile", "on"));
	if (errno)
		ff_die("cannot start the profile");
	pthread_barrier_init(&meter->started, NULL, 2);
	errno = pthread_create(&meter->thread, NULL, sample, meter);
	if (errno)
		ff_die("cannot start the sampling thread");
	pthread_barrier_wait(&meter->started);
}

static long long profiled_peak(long nr)
{
	static const char key[] = " peak_memory=";
	static char text[64 * KIB];
	const char *field;
	char name[32];

	snprintf(name, sizeof(name), "\n" FF_NATIVE ":%ld ", nr);
	if (ff_read_file(PROFILE, text, sizeof(text)) < 0)
		ff_die("cannot read " PROFILE);
	field = strstr(strstr(text, name) ?: "", key);
	if (!field) {
		errno = ENOENT;
		ff_die("the profile has no peak for system call %ld", nr);
	}
	return atoll(field + strlen(key));
}

long long meter_stop(struct meter *meter, long nr)
{
	long long profiled = profiled_peak(nr);

	__atomic_store_n(&meter->stop, true, __ATOMIC_RELAXED);
	pthread_join(meter->thread, NULL);
	return MAX(profiled, meter->peak - meter->floor);
}
