// SPDX-License-Identifier: GPL-2.0
/* What a process sets for itself, and paths that lead through its descriptors. */
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "sound.h"

#define MEGABYTE	(1UL << 20)

static int can_allocate(size_t size)
{
	return mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

CASE(memory_limits)
{
	struct rlimit limit = { 256 * MEGABYTE, RLIM_INFINITY }, old;
	int ends[2];
	pid_t child;
	char byte;

	check(!pipe(ends));
	child = fork();
	if (!child)
		_exit(read(ends[0], &byte, 1) != 1 || can_allocate(512 * MEGABYTE));
	check(!prlimit(child, RLIMIT_AS, &limit, NULL) && write(ends[1], "", 1) == 1);
	check(!status_of(child) && can_allocate(300 * MEGABYTE));

	limit.rlim_cur = 400 * MEGABYTE;
	check(!prlimit(getpid(), RLIMIT_DATA, &limit, &old) && old.rlim_cur == RLIM_INFINITY);
	check(!can_allocate(200 * MEGABYTE));
	limit.rlim_cur = 64 * MEGABYTE;
	check(!setrlimit(RLIMIT_DATA, &old) && !setrlimit(RLIMIT_AS, &limit) && !can_allocate(1));
}

/* Any variant may be the first to use it up. */
CASE(processor_limit)
{
	pid_t child = fork();

	if (!child)
		check(!setrlimit(RLIMIT_CPU, &(struct rlimit){ 1, 1 }));
	while (!child)
		;
	check(status_of(child) == SIGKILL);
}

CASE(capabilities)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_1, getpid() };
	struct {
		struct __user_cap_data_struct sets;
		void *beyond;
	} data = { .beyond = &data };

	check(!syscall(SYS_capget, &header, &data) && data.beyond == &data);
	data.sets.effective = 0;
	check(!syscall(SYS_capset, &header, &data) && header.pid == getpid());
}

static const char *link_to(const char *directory, const char *file, int flags)
{
	static char path[32];

	snprintf(path, sizeof(path), "%s/%d", directory, open(file, flags));
	return path;
}

static int run(const char *path, int file)
{
	char name[] = "name", *argv[2] = { name };
	pid_t child = fork();

	if (!child)
		_exit(path ? execv(path, argv) : fexecve(file, argv, environ));
	return status_of(child);
}

CASE(paths_through_descriptors)
{
	char script[] = "scriptXXXXXX";
	int file = mkstemp(script);

	check(dprintf(file, "#!/bin/sh\nexit 4\n") > 0 && !fchmod(file, 0700) && !close(file));
	check(!run(link_to("/proc/self/fd", "/usr/bin/true", O_RDONLY | O_CLOEXEC), -1));
	check(run(link_to("/proc/self/fd", script, O_RDONLY), -1) == W_EXITCODE(4, 0));
	check(run(NULL, open(script, O_PATH)) == W_EXITCODE(4, 0));
	check(!unlink(script) && !symlink(link_to("/proc/thread-self/fd", "/usr", O_PATH), script));
	file = open(".", O_PATH);
	check(!chdir(script) && !run("bin/true", -1) && !unlinkat(file, script, 0));
}
