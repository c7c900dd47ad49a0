// SPDX-License-Identifier: GPL-2.0
/* A memory cgroup for a test's children. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "memory.h"

static void write_control(const char *dir, const char *file, const char *text)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", dir, file);
	errno = -ff_write_file(path, text);
	if (errno)
		ff_die("cannot write %s to %s", text, path);
}

void cgroup_create(struct cgroup *cgroup)
{
	*cgroup = (struct cgroup){ .root = "/tmp/firstfetch-cgroup.XXXXXX" };
	if (!mkdtemp(cgroup->root) || mount("cgroup2", cgroup->root, "cgroup2", 0, NULL))
		ff_die("cannot mount cgroup2");
	write_control(cgroup->root, "cgroup.subtree_control", "+memory");
	snprintf(cgroup->path, sizeof(cgroup->path), "%.31s/firstfetch-%d", cgroup->root, getpid());
	if (mkdir(cgroup->path, 0700))
		ff_die("cannot create %s", cgroup->path);
}

void cgroup_create_below(struct cgroup *cgroup, const struct cgroup *parent, char name)
{
	*cgroup = *parent;
	write_control(parent->path, "cgroup.subtree_control", "+memory");
	snprintf(cgroup->path, sizeof(cgroup->path), "%.70s/%c", parent->path, name);
	if (mkdir(cgroup->path, 0700))
		ff_die("cannot create %s", cgroup->path);
}

int cgroup_remove(const struct cgroup *cgroup)
{
	double deadline = ff_now() + FF_PATIENCE;

	/* pthread_join() returns before the thread has left its cgroup. */
	while (rmdir(cgroup->path)) {
		if (errno != EBUSY || ff_now() > deadline)
			return -1;
		usleep(1000);
	}
	return 0;
}

void cgroup_destroy(struct cgroup *cgroup)
{
	if (cgroup_remove(cgroup) || umount(cgroup->root) || rmdir(cgroup->root))
		ff_die("cannot remove %s", cgroup->path);
}

void cgroup_set(const struct cgroup *cgroup, const char *file, long long value)
{
	char text[32];

	snprintf(text, sizeof(text), "%lld", value);
	write_control(cgroup->path, file, text);
}

long long cgroup_get(const struct cgroup *cgroup, const char *file, const char *key)
{
	char path[PATH_MAX], text[2 * FF_PAGE] = "\n", name[64] = "\n";
	const char *line;

	snprintf(path, sizeof(path), "%s/%s", cgroup->path, file);
	if (ff_read_file(path, text + 1, sizeof(text) - 1) < 0)
		ff_die("cannot read %s", path);
	if (key)
		snprintf(name, sizeof(name), "\n%s ", key);
	line = strstr(text, name);
	if (!line) {
		errno = ENOENT;
		ff_die("%s has no key%s", path, name);
	}
	return atoll(line + strlen(name));
}

void cgroup_enter(const struct cgroup *cgroup)
{
	cgroup_set(cgroup, "cgroup.procs", 0);
}

void cgroup_leave(const struct cgroup *cgroup)
{
	write_control(cgroup->root, "cgroup.procs", "0");
}

void cgroup_squeeze(const struct cgroup *cgroup, long long headroom)
{
	if (headroom)
		cgroup_set(cgroup, "memory.max",
			   cgroup_get(cgroup, "memory.current", NULL) + headroom);
	else
		write_control(cgroup->path, "memory.max", "max");
}

pid_t cgroup_fork(const struct cgroup *cgroup)
{
	pid_t pid = fork();

	if (pid < 0)
		ff_die("cannot fork");
	if (!pid)
		cgroup_enter(cgroup);
	return pid;
}

long long cgroup_await_kernel(const struct cgroup *cgroup, long long min, long long max)
{
	double deadline = ff_now() + FF_PATIENCE;

	for (;;) {
		long long bytes = cgroup_get(cgroup, "memory.stat", "kernel") -
				  cgroup_get(cgroup, "memory.stat", "slab_reclaimable");

		if ((bytes >= min && bytes <= max) || ff_now() > deadline)
			return bytes;
		usleep(50000);
	}
}
