// SPDX-License-Identifier: GPL-2.0
/* SECCOMP_IOCTL_NOTIF_FETCH when protection is absent, or ends in mid-call. */
#include <sys/syscall.h>

#include "inspect/harness.h"

TARGET_FIXTURE(absent);

TEST_F(absent, no_module)
{
	struct target *t;

	ASSERT_EQ(0, ff_unload());
	t = START();
	EXPECT_EQ(-EOPNOTSUPP, FETCH(t));
	/* The call has yet to fetch anything, so a module that comes now can hold it to these bytes. */
	ASSERT_EQ(0, ff_load(NULL));
	EXPECT_EQ(TARGET_LEN, FETCH(t));
	EXPECT_EQ(0, target_finish(t));
}

TEST_F(absent, other_modes)
{
	static const char * const modes[] = { "off", "detect" };

	for (int i = 0; i < ARRAY_SIZE(modes); i++) {
		struct target *t;

		ASSERT_EQ(0, ff_set("mode", modes[i]));
		t = START();
		EXPECT_EQ(-EOPNOTSUPP, FETCH(t));
		EXPECT_EQ(-EOPNOTSUPP,
			  target_fetch(t, t->memory, self->buf, 1, SECCOMP_FETCH_FLAG_STRING));
		EXPECT_EQ(0, target_finish(t));
	}
	EXPECT_TRUE(ff_all(self->buf, 0, TARGET_LEN));
}

TEST_F(absent, exempt_call)
{
	struct target *t;

	ASSERT_EQ(0, ff_set_num("exempt_syscalls", SYS_pwrite64));
	t = START();
	EXPECT_EQ(-EOPNOTSUPP, FETCH(t));
	EXPECT_EQ(0, target_finish(t));

	ASSERT_EQ(0, ff_set_num("exempt_syscalls", SYS_pread64));
	t = START();
	EXPECT_EQ(TARGET_LEN, FETCH(t));
}

TARGET_FIXTURE(knob);

FIXTURE_VARIANT(knob) {
	const char *name;
	const char *value;
};

FIXTURE_VARIANT_ADD(knob, off) { "mode", "off" };
FIXTURE_VARIANT_ADD(knob, detect) { "mode", "detect" };
FIXTURE_VARIANT_ADD(knob, exempt) { "exempt_syscalls", "pwrite64" };

TEST_F(knob, change_spares_a_call_in_flight)
{
	struct target *t = START(.repeats = 1);

	ASSERT_EQ(TARGET_LEN, FETCH(t));
	ASSERT_EQ(0, ff_set(variant->name, variant->value));
	memset(t->memory, 'b', TARGET_LEN);
	ASSERT_EQ(0, target_answer(t, 0));

	target_receive(t);
	EXPECT_TRUE(target_wrote(t, 0, 'a', TARGET_LEN));
	EXPECT_EQ(-EOPNOTSUPP, FETCH(t));
}

TARGET_FIXTURE(unload);

FIXTURE_VARIANT(unload) {
	bool reload;
	/* Of a later fetch. A new module is there, but holds nothing for an old call. */
	int error;
};

FIXTURE_VARIANT_ADD(unload, for_good) { .reload = false, .error = EOPNOTSUPP };
FIXTURE_VARIANT_ADD(unload, and_reload) { .reload = true, .error = ENOMEM };

#define UNLOAD() ASSERT_EQ(0, variant->reload ? ff_reload(NULL) : ff_unload())

TEST_F(unload, fails_an_inspected_call)
{
	struct target *small = START(), *payload = START(.len = TARGET_MEMORY);

	ASSERT_EQ(TARGET_LEN, FETCH(small));
	ASSERT_EQ(TARGET_LEN, FETCH(payload));
	UNLOAD();
	memset(small->memory, 'b', TARGET_LEN);
	memset(payload->memory, 'b', TARGET_LEN);
	EXPECT_EQ(-variant->error, FETCH(small));

	EXPECT_EQ(EFAULT, target_finish(small));
	EXPECT_EQ(EFAULT, target_finish(payload));
	EXPECT_EQ(0, lseek(small->file, 0, SEEK_END));
	EXPECT_EQ(0, lseek(payload->file, 0, SEEK_END));
}

TEST_F(unload, spares_other_calls)
{
	struct target *t = START(.repeats = 1);

	/* An earlier, inspected call must leave no mark on the task. */
	ASSERT_EQ(TARGET_LEN, FETCH(t));
	ASSERT_EQ(0, target_answer(t, 0));
	target_receive(t);
	UNLOAD();
	memset(t->memory, 'b', TARGET_LEN);
	EXPECT_EQ(0, target_finish(t));
	EXPECT_TRUE(target_wrote(t, 0, 'b', TARGET_LEN));
}

TEST_F(unload, fails_a_stalled_fetch)
{
	struct target *t = START(.stalled = true);
	struct pending_fetch fetch;

	pending_start(&fetch, t);
	UNLOAD();
	ASSERT_EQ(0, ff_stall_release(&t->stall, 's'));
	EXPECT_EQ(-variant->error, pending_finish(&fetch));
	EXPECT_TRUE(ff_all(fetch.buf, 0, TARGET_LEN));
	ASSERT_EQ(0, target_answer(t, EACCES));
	EXPECT_EQ(EACCES, ff_wait(t->pid));
}

/* The call has been let through, and sleeps in its own copy of the fetched bytes. */
TEST_F(unload, fails_a_call_that_has_continued)
{
	struct target *t = START(.stalled = true);
	struct pending_fetch fetch;

	pending_start(&fetch, t);
	ASSERT_EQ(0, ff_stall_release(&t->stall, 's'));
	ASSERT_EQ(TARGET_LEN, pending_finish(&fetch));
	target_stall_again(t);
	ASSERT_EQ(0, target_answer(t, 0));
	ASSERT_EQ(0, ff_stall_await(&t->stall));

	UNLOAD();
	ASSERT_EQ(0, ff_stall_release(&t->stall, 'b'));
	EXPECT_EQ(EFAULT, ff_wait(t->pid));
	EXPECT_EQ(0, lseek(t->file, 0, SEEK_END));
}

TEST_HARNESS_MAIN
