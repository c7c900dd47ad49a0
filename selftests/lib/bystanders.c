// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping other programs out of the counters, which cover the whole machine.
 *
 * The bystanders are the runner and whatever relays a test's output. On a busy
 * host they lag, and can make their first fetch in the middle of any test.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib.h"

#define ROOT	"/sys/fs/cgroup"
#define FREEZER	ROOT "/firstfetch-bystanders"

/* Kernel threads run no program. */
static bool runs_another_program(const char *pid)
{
	char path[64], ours[PATH_MAX] = {}, theirs[PATH_MAX] = {};

	snprintf(path, sizeof(path), "/proc/%s/exe", pid);
	return readlink(path, theirs, sizeof(theirs) - 1) > 0 &&
	       readlink("/proc/self/exe", ours, sizeof(ours) - 1) > 0 && strcmp(ours, theirs);
}

/* Returns how many there were. Both arguments are cgroup.procs files. */
static int move_bystanders(const char *from, const char *to)
{
	FILE *procs = fopen(from, "re");
	int moved = 0;
	char pid[16];

	if (!procs)
		ff_die("cannot read %s", from);
	while (fscanf(procs, "%15s", pid) == 1) {
		if (!runs_another_program(pid))
			continue;
		errno = -ff_write_file(to, pid);
		if (errno && errno != ESRCH)
			ff_die("cannot move process %s to %s", pid, to);
		moved++;
	}
	fclose(procs);
	return moved;
}

void ff_freeze_bystanders(void)
{
	double deadline = ff_now() + FF_PATIENCE;
	char events[128];

	if ((mkdir(FREEZER, 0700) && errno != EEXIST) ||
	    ff_write_file(FREEZER "/cgroup.freeze", "1"))
		ff_die("cannot set up " FREEZER);
	/* One of them may have forked before its turn came. */
	while (move_bystanders(ROOT "/cgroup.procs", FREEZER "/cgroup.procs"))
		;
	while (ff_read_file(FREEZER "/cgroup.events", events, sizeof(events)) < 0 ||
	       !strstr(events, "frozen 1")) {
		errno = ETIMEDOUT;
		if (ff_now() > deadline)
			ff_die("the other programs did not freeze");
		usleep(1000);
	}
}

long long ff_baseline(const char *name)
{
	ff_freeze_bystanders();
	return ff_stat(name);
}

/* A test can be killed, so it is the harness that thaws: before each test, and at its exit. */
static pid_t harness;

static void thaw(void)
{
	if (getpid() == harness)
		ff_write_file(FREEZER "/cgroup.freeze", "0");
}

static void __attribute__((constructor)) thaw_between_tests(void)
{
	harness = getpid();
	pthread_atfork(thaw, NULL, NULL);
}

static void __attribute__((destructor)) release_bystanders(void)
{
	if (getpid() != harness || access(FREEZER, F_OK))
		return;
	thaw();
	while (move_bystanders(FREEZER "/cgroup.procs", ROOT "/cgroup.procs"))
		;
	rmdir(FREEZER);
}
