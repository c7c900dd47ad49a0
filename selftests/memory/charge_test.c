// SPDX-License-Identifier: GPL-2.0
/* All that the module holds for a task is charged to that task's cgroup. */
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "lib/harness.h"
#include "lib/memory.h"

#define THREADS		10000
/* These are in calls of a megabyte. The others have 1,024 iovecs. */
#define GREEDY		50
#define STACK_SIZE	(4 * FF_PAGE)

FF_FIXTURE(charge);

static struct iovec parts[UIO_MAXIOV];
static int full_pipe;

static int write_for_ever(void *unused)
{
	return syscall(SYS_writev, full_pipe, parts, UIO_MAXIOV);
}

/* Bare threads, since the C library would give each a guard page and far more memory. */
static void block_threads(int ready)
{
	const int flags = CLONE_VM | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
	char *stacks = mmap(NULL, THREADS * STACK_SIZE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	static struct ffx calls[GREEDY];
	static pid_t tids[THREADS];
	int ends[2];

	must(pipe(ends), "pipe");
	full_pipe = ends[1];
	must(write(full_pipe, stacks, fcntl(full_pipe, F_GETPIPE_SZ)), "cannot fill the pipe");
	for (int i = 0; i < UIO_MAXIOV; i++)
		parts[i] = (struct iovec){ parts, 8 };
	for (int i = 0; i < GREEDY; i++) {
		must(ffx_open(&calls[i], FF_PAGE), "cannot open the fixture");
		ffx_ballast(&calls[i], MIB);
		ffx_pause(&calls[i]);
		ffx_start(&calls[i]);
		must(ffx_await(&calls[i]), "a call did not pause");
	}
	for (int i = GREEDY; i < THREADS; i++)
		tids[i] = must(clone(write_for_ever, stacks + (i + 1) * STACK_SIZE, flags, NULL),
			       "clone");
	for (int i = GREEDY; i < THREADS; i++)
		must(ff_wait_blocked(tids[i], SYS_writev), "a thread did not block");
	must(write(ready, "", 1), "write");
	pause();
}

/* Unloading frees all that the module holds and nothing else, so the cgroup must get it back. */
TEST_F_TIMEOUT(charge, ten_thousand_threads_hold_nothing_outside_their_cgroup, 10 * FF_PATIENCE)
{
	long long held = -meter_floor(), charged, left;
	struct cgroup cgroup;
	int ready[2];
	pid_t child;
	char byte;

	ASSERT_EQ(0, ff_write_file("/proc/sys/kernel/threads-max", "100000"));
	ASSERT_EQ(0, pipe(ready));
	cgroup_create(&cgroup);
	cgroup_set(&cgroup, "memory.max", machine_memory("MemAvailable:") * 3 / 4);
	child = cgroup_fork(&cgroup);
	if (!child)
		block_threads(ready[1]);
	close(ready[1]);
	ASSERT_EQ(1, read(ready[0], &byte, 1));

	held += ff_stat("bytes_held");
	charged = cgroup_get(&cgroup, "memory.current", NULL);
	EXPECT_EQ(0, ff_stat("refused"));
	EXPECT_LE(THREADS * sizeof(parts), held);
	ASSERT_EQ(0, ff_unload());
	left = cgroup_get(&cgroup, "memory.current", NULL);
	TH_LOG("held %lld KiB; the cgroup got %lld KiB back", held / KIB, (charged - left) / KIB);
	EXPECT_GT(MIB, held - (charged - left));
	EXPECT_EQ(0, cgroup_get(&cgroup, "memory.events", "oom"));

	kill(child, SIGKILL);
	ff_wait(child);
	cgroup_destroy(&cgroup);
}

/* Runs the script in a process that is born in @cgroup, and waits until that has gone. */
static void fetch_and_exit(const struct cgroup *cgroup, struct ffx *fx)
{
	pid_t child;

	cgroup_enter(cgroup);
	child = must(fork(), "fork");
	if (!child)
		_exit(ffx_run(fx));
	cgroup_leave(cgroup);
	if (ff_wait(child))
		ff_die("the child could not fetch");
}

/* Only slab objects count, since the kernel keeps dead tasks' stacks. The statistics lag. */
static bool await_charge(const struct cgroup *cgroup, long long min, long long max)
{
	for (double deadline = ff_now() + FF_PATIENCE; ff_now() < deadline; usleep(50000)) {
		long long bytes = cgroup_get(cgroup, "memory.stat", "slab_unreclaimable");

		if (bytes >= min && bytes < max)
			return true;
	}
	return false;
}

/* A session that a task has left on its CPU goes only to a task of the same cgroup. */
TEST_F(charge, no_task_runs_on_the_charge_of_another_cgroup)
{
	const long long session = IDLE_BYTES;
	struct cgroup parent, cgroup, other;
	cpu_set_t one = {};

	CPU_SET(0, &one);
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(one), &one));
	ffx_add(&self->fx, FFX_COPY, self->buf, 8);
	cgroup_create(&parent);
	cgroup_create_below(&cgroup, &parent, 'a');
	cgroup_create_below(&other, &parent, 'b');
	ff_freeze_bystanders();
	fetch_and_exit(&cgroup, &self->fx);
	ASSERT_TRUE(await_charge(&cgroup, session, 2 * session));

	/*
	 * A CPU keeps its last change to the statistics to itself until it charges another
	 * cgroup. The root is never charged, so it would not do here.
	 */
	fetch_and_exit(&other, &self->fx);
	EXPECT_TRUE(await_charge(&cgroup, 0, session / 2));
	EXPECT_EQ(0, cgroup_remove(&other));
	EXPECT_EQ(0, cgroup_remove(&cgroup));
	cgroup_destroy(&parent);
}

TEST_HARNESS_MAIN
