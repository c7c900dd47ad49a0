// SPDX-License-Identifier: GPL-2.0
/* While allocations fail at random, a second read may fail but never changes, and nothing hangs. */
#include "lib/failing.h"
#include "lib/harness.h"
#include "lib/memory.h"

#define NR_TASKS	10
#define CALLS_PER_TASK	15

FIXTURE(failing) {};

FIXTURE_VARIANT(failing) {
	/* The slab caches that fail. NULL means all of them, and the page allocator. */
	const char *caches;
	const char *percent;
	bool loaded;
};

FIXTURE_VARIANT_ADD(failing, without_module) { NULL, "10", false };
FIXTURE_VARIANT_ADD(failing, anything) { NULL, "10", true };
FIXTURE_VARIANT_ADD(failing, some_buffers) { "firstfetch_*", "20", true };
FIXTURE_VARIANT_ADD(failing, all_data) { "firstfetch_data*", "100", true };
FIXTURE_VARIANT_ADD(failing, all_metadata) { "firstfetch_meta*", "100", true };

FIXTURE_SETUP(failing)
{
	ASSERT_EQ(0, variant->loaded ? ff_reload("pin_limit=1M") : ff_unload());
	ASSERT_EQ(0, failing_set(FAILSLAB, "cache-filter", variant->caches ? "Y" : "N"))
		TH_LOG("this test needs the debug kernel");
	ASSERT_EQ(0, failing_inject(FAILSLAB, variant->percent));
	if (variant->caches) {
		ASSERT_EQ(0, failing_caches("firstfetch_*", "0"));
		ASSERT_EQ(0, failing_caches(variant->caches, "1"));
	} else {
		ASSERT_EQ(0, failing_set(FAIL_PAGE_ALLOC, "min-order", "0"));
		ASSERT_EQ(0, failing_inject(FAIL_PAGE_ALLOC, variant->percent));
	}
}

FIXTURE_TEARDOWN_PARENT(failing)
{
	EXPECT_EQ(0, failing_set(FAILSLAB, "probability", "0"));
	EXPECT_EQ(0, failing_set(FAIL_PAGE_ALLOC, "probability", "0"));
	if (variant->caches)
		EXPECT_EQ(0, failing_caches(variant->caches, "0"));
	EXPECT_EQ(0, ff_unload());
}

/*
 * Each task is new, so that even its first buffers can fail. It must not fetch
 * before the race, and a fork() would never succeed, so its parent opts it in.
 */
static int race_in_new_tasks(struct racer *racer)
{
	char path[64], byte;
	int go[2];

	if (pipe(go))
		return 1;
	for (int i = 0; i < NR_TASKS; i++) {
		pid_t task = fork();

		if (!task) {
			if (read(go[0], &byte, 1) != 1)
				_exit(1);
			racer_run(racer, i, CALLS_PER_TASK);
			_exit(0);
		}
		snprintf(path, sizeof(path), "/proc/%d/make-it-fail", task);
		if (task < 0 || ff_write_file(path, "1") || write(go[1], "", 1) != 1 || ff_wait(task))
			return 1;
	}
	return 0;
}

TEST_F_TIMEOUT(failing, race, 200)
{
	struct racer_tally tally;
	struct racer racer;
	pid_t child;

	racer_init(&racer, 64 * KIB);
	child = fork();
	ASSERT_LE(0, child);
	if (!child)
		_exit(race_in_new_tasks(&racer));
	EXPECT_EQ(0, ff_wait(child));
	tally = racer_finish(&racer);

	EXPECT_EQ(0, tally.corrupt);
	if (!variant->loaded) {
		EXPECT_LT(0, tally.changed);
		return;
	}
	EXPECT_EQ(0, tally.changed);
	EXPECT_LT(0, tally.failed);
	EXPECT_LT(0, ff_stat("refused"));
	if (strcmp(variant->percent, "100"))
		EXPECT_LT(0, tally.replayed);
}

TEST_HARNESS_MAIN
