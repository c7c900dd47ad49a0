// SPDX-License-Identifier: GPL-2.0
/*
 * Ordinary calls give a stock kernel's results, whatever other cgroups and users
 * hold. It fills the machine's memory, so "make test-small-guest" runs it.
 */
#include "lib/harness.h"
#include "lib/memory.h"
#include "lib/ordinary.h"

#define CALLS		60
#define THREADS		24
#define LEFT_FREE	(12 * MIB)

/* In a limited cgroup, in one without a limit, and as another user in the victim's own. */
enum { LIMITED, UNLIMITED, ROOMMATE, NR_NEIGHBOURS };

FIXTURE(neighbours) {
	struct cgroup top;
	struct cgroup cgroups[NR_NEIGHBOURS];
	pid_t pids[NR_NEIGHBOURS];
	uint64_t stock[CALLS];
	unsigned int seed;
};

static void become(uid_t uid)
{
	must(ff_write_file("/proc/self/oom_score_adj", "1000"), "oom_score_adj");
	must(setuid(uid), "setuid");
}

/* Makes the calls in the victim's cgroup, and stores a checksum of each one's results. */
static int run_victim(FIXTURE_DATA(neighbours) * self, uint64_t *results)
{
	uint64_t *shared = mmap(NULL, sizeof(self->stock), PROT_READ | PROT_WRITE,
				MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child = cgroup_fork(&self->cgroups[ROOMMATE]);
	int status;

	if (!child) {
		become(2000);
		for (int i = 0; i < CALLS; i++)
			shared[i] = ordinary_call(i, self->seed);
		_exit(0);
	}
	status = ff_wait(child);
	memcpy(results, shared, sizeof(self->stock));
	return status;
}

/* Each thread blocks in a call that has fetched as much as it was let. */
static void hold_all_it_can(uid_t uid, int ready)
{
	static struct ffx calls[THREADS];

	for (int i = 0; i < THREADS; i++) {
		must(ffx_open(&calls[i], FF_PAGE), "cannot open the fixture");
		ffx_ballast(&calls[i], i ? MIB : 24 * MIB);
		ffx_pause(&calls[i]);
	}
	become(uid);
	for (int i = 0; i < THREADS; i++) {
		ffx_start(&calls[i]);
		must(ffx_await(&calls[i]), "a call did not pause");
	}
	must(write(ready, "", 1), "write");
	pause();
}

FIXTURE_SETUP(neighbours)
{
	int ready[2];
	char byte;

	self->seed = ff_env("FIRSTFETCH_FUZZ_SEED", 1);
	TH_LOG("seed %u", self->seed);
	cgroup_create(&self->top);
	for (int i = 0; i < NR_NEIGHBOURS; i++)
		cgroup_create_below(&self->cgroups[i], &self->top, 'a' + i);
	cgroup_set(&self->cgroups[LIMITED], "memory.max", 16 * MIB);
	ASSERT_EQ(0, ff_unload());
	ASSERT_EQ(0, run_victim(self, self->stock));

	ASSERT_EQ(0, ff_load(NULL));
	for (int i = 0; i < NR_NEIGHBOURS; i++) {
		ASSERT_EQ(0, pipe(ready));
		self->pids[i] = cgroup_fork(&self->cgroups[i]);
		if (!self->pids[i])
			hold_all_it_can(3000 + i, ready[1]);
		close(ready[1]);
		ASSERT_EQ(1, read(ready[0], &byte, 1));
	}
	/* They have all been given what they could have, and then digests. */
	ASSERT_LT(machine_memory("MemTotal:") / 16, ff_stat("bytes_held"));
	ASSERT_LT(NR_NEIGHBOURS * THREADS, ff_stat("digests"));
}

FIXTURE_TEARDOWN(neighbours)
{
	for (int i = 0; i < NR_NEIGHBOURS; i++) {
		kill(self->pids[i], SIGTERM);
		EXPECT_EQ(128 + SIGTERM, ff_wait(self->pids[i]));
	}
	for (int i = 0; i < NR_NEIGHBOURS; i++)
		EXPECT_EQ(0, cgroup_remove(&self->cgroups[i]));
	cgroup_destroy(&self->top);
	EXPECT_EQ(0, ff_unload());
}

static void expect_stock_results(struct __test_metadata *_metadata, FIXTURE_DATA(neighbours) * self)
{
	uint64_t results[CALLS];

	ASSERT_EQ(0, run_victim(self, results));
	for (int i = 0; i < CALLS; i++) {
		EXPECT_EQ(self->stock[i], results[i])
			TH_LOG("call %d: %s", i, ordinary_name(i));
	}
	EXPECT_EQ(0, ff_stat("refused"));
	EXPECT_EQ(0, ff_stat("changed"));
}

/* Digests would make the calls several times slower. */
TEST_F_TIMEOUT(neighbours, change_no_result_and_cause_no_digest, 5 * FF_PATIENCE)
{
	long long digests = ff_stat("digests");

	expect_stock_results(_metadata, self);
	EXPECT_EQ(digests, ff_stat("digests"));
}

TEST_F_TIMEOUT(neighbours, change_no_result_with_memory_nearly_full, 5 * FF_PATIENCE)
{
	long long digests = ff_stat("digests");

	while (machine_memory("MemAvailable:") > LEFT_FREE)
		ASSERT_EQ(0, madvise(ff_map(256 * KIB), 256 * KIB, MADV_DONTFORK));
	expect_stock_results(_metadata, self);
	EXPECT_LT(digests, ff_stat("digests"));
}

int main(int argc, char **argv)
{
	return ordinary_executed(argc, argv) ? 0 : test_harness_run(argc, argv);
}
