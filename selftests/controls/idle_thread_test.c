// SPDX-License-Identifier: GPL-2.0
/*
 * A thread obeys the current settings, however many changes it has slept
 * through. A counter of changes that wraps would bring it back to the old ones.
 */
#include <fcntl.h>
#include <semaphore.h>
#include <sys/syscall.h>

#include "lib/controls.h"
#include "lib/harness.h"

#define CHANGES		(1 << 14)
/* One thread each for CHANGES + 1, CHANGES and CHANGES - 1. */
#define NR_SLEEPERS	3
#define RANGES		100

struct sleeper {
	pthread_t thread;
	struct ffx fx;
	struct ffx_step *second;
	sem_t go;
	sem_t done;
	/* From the latest round of calls. */
	bool ioctl_protected;
	bool write_protected;
};

/* Makes no fetch between rounds: a semaphore's futex is read afresh. */
static void *run_sleeper(void *arg)
{
	struct sleeper *s = arg;

	while (!sem_wait(&s->go)) {
		if (ffx_run(&s->fx))
			ff_die("cannot run the script");
		s->ioctl_protected = ffx_replayed(&s->fx, s->second);
		if (write(s->fx.fd, "", 1) != 1)
			ff_die("cannot run the script");
		s->write_protected = ffx_replayed(&s->fx, s->second);
		sem_post(&s->done);
	}
	return NULL;
}

static void sleeper_start(struct sleeper *s)
{
	char *buf = ff_map(FF_PAGE);

	if (ffx_open(&s->fx, 0) || sem_init(&s->go, 0, 0) || sem_init(&s->done, 0, 0))
		ff_die("cannot set up a thread");
	s->second = ffx_add_race(&s->fx, buf);
	ffx_scatter(&s->fx, buf + 16, 1, RANGES, 4);
	s->thread = ff_spawn(run_sleeper, s);
}

/* Has it make two racy calls. Returns how many of them turned their list into a tree. */
static long long sleeper_call(struct sleeper *s)
{
	long long before = ff_stat("tree_conversions");

	sem_post(&s->go);
	sem_wait(&s->done);
	return ff_stat("tree_conversions") - before;
}

FIXTURE(idle) {
	struct sleeper sleepers[NR_SLEEPERS];
};

FIXTURE_VARIANT(idle) {
	/* The mode before. The one after is enforce. */
	const char *mode;
};

FIXTURE_VARIANT_ADD(idle, same_mode) { "enforce" };
FIXTURE_VARIANT_ADD(idle, other_mode) { "detect" };

FIXTURE_SETUP(idle)
{
	ff_freeze_bystanders();
	ASSERT_EQ(0, ff_reload("tree_threshold=1000"));
	ASSERT_EQ(0, ff_set("mode", variant->mode));
	for (int i = 0; i < NR_SLEEPERS; i++)
		sleeper_start(&self->sleepers[i]);
}

FF_UNLOADING_TEARDOWN(idle);

/* Makes @count changes, each a real one, that no call here depends on. */
static void churn(int count)
{
	int fd = open(FF_SYSFS "/pin_limit", O_WRONLY);
	static bool odd;

	while (count--) {
		odd = !odd;
		if (pwrite(fd, odd ? "1M" : "2M", 2, 0) != 2)
			ff_die("cannot change pin_limit");
	}
	close(fd);
}

TEST_F_TIMEOUT(idle, thread_obeys_current_settings, 280)
{
	bool enforcing = !strcmp(variant->mode, "enforce");
	long long trees;

	for (struct sleeper *s = self->sleepers; s < self->sleepers + NR_SLEEPERS; s++) {
		trees = sleeper_call(s);
		ASSERT_EQ(0, trees);
		ASSERT_EQ(enforcing, s->ioctl_protected);
		churn(1);
	}

	ASSERT_EQ(0, ff_set("tree_threshold", "50"));
	ASSERT_EQ(0, ff_set_num("exempt_syscalls", SYS_ioctl));
	if (!enforcing)
		ASSERT_EQ(0, ff_set("mode", "enforce"));
	churn(CHANGES + 1 - NR_SLEEPERS - 2 - !enforcing);

	for (int i = 0; i < NR_SLEEPERS; i++) {
		struct sleeper *s = &self->sleepers[i];

		trees = sleeper_call(s);
		EXPECT_TRUE(!s->ioctl_protected && s->write_protected && trees == 1)
			TH_LOG("after %d changes: ioctl protected %d, write %d, %lld trees",
			       CHANGES + 1 - i, s->ioctl_protected, s->write_protected, trees);
	}
}

TEST_HARNESS_MAIN
