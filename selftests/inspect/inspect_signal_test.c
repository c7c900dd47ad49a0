// SPDX-License-Identifier: GPL-2.0
/* SECCOMP_IOCTL_NOTIF_FETCH when either side dies, is signalled or stalls. */
#include <limits.h>
#include <signal.h>
#include <sys/syscall.h>

#include "inspect/harness.h"

TARGET_FIXTURE(target);

TEST_F(target, dead)
{
	struct target *t = START();

	ASSERT_EQ(TARGET_LEN, FETCH(t));
	kill(t->pid, SIGKILL);
	ASSERT_EQ(128 + SIGKILL, ff_wait(t->pid));
	EXPECT_EQ(-ENOENT, FETCH(t));
}

TEST_F(target, signalled)
{
	struct target *t = START();

	ASSERT_EQ(TARGET_LEN, FETCH(t));
	kill(t->pid, SIGUSR1);
	ASSERT_EQ(EINTR, ff_wait(t->pid));
	EXPECT_EQ(-ENOENT, FETCH(t));
	EXPECT_EQ(0, lseek(t->file, 0, SEEK_END));
}

/* What was fetched is gone, but so is the id by which it could be approved. */
TEST_F(target, restart_is_a_new_call)
{
	struct target *t = START(.restart = true);
	struct target before = *t;

	ASSERT_EQ(TARGET_LEN, FETCH(t));
	memset(t->memory, 'b', TARGET_LEN);
	kill(t->pid, SIGUSR1);
	target_receive(t);
	EXPECT_EQ(-ENOENT, FETCH(&before));
	EXPECT_EQ(-ENOENT, target_answer(&before, 0));

	ASSERT_EQ(TARGET_LEN, FETCH(t));
	EXPECT_TRUE(ff_all(self->buf, 'b', TARGET_LEN));
	ASSERT_EQ(0, target_finish(t));
	EXPECT_TRUE(target_wrote(t, 0, 'b', TARGET_LEN));
}

/* Else a supervisor would have to deny good calls whenever a SIGCHLD came. */
TEST_F(target, killable_wait_serves_despite_a_signal)
{
	struct target *t = START(.killable = true);

	kill(t->pid, SIGUSR1);
	ASSERT_EQ(TARGET_LEN, FETCH(t));
	memset(t->memory, 'b', TARGET_LEN);
	ASSERT_EQ(0, target_finish(t));
	EXPECT_TRUE(target_wrote(t, 0, 'a', TARGET_LEN));
}

static void *keep_signalling(void *arg)
{
	struct target *t = arg;

	for (unsigned int i = 0; ; i++) {
		kill(t->pid, SIGUSR1);
		usleep(i % 32 * 50);
	}
	return NULL;
}

/* Signals land while requests are queued, being served and being answered. */
TEST_F(target, signal_storm)
{
	struct target *t = START(.restart = true, .repeats = UINT_MAX);
	unsigned int served = 0, voided = 0;
	pthread_t thread;

	thread = ff_spawn(keep_signalling, t);
	while (served < 200 || voided < 200) {
		long ret = FETCH(t);

		if (ret == TARGET_LEN) {
			ASSERT_TRUE(ff_all(self->buf, 'a', TARGET_LEN));
			memset(self->buf, 0, TARGET_LEN);
			served++;
		} else {
			ASSERT_TRUE(ret == -ESRCH || ret == -ENOENT)
				TH_LOG("the fetch returned %ld", ret);
			voided++;
		}
		target_answer(t, 0);
		target_receive(t);
	}
	pthread_cancel(thread);
	pthread_join(thread, NULL);
}

TARGET_FIXTURE(stall);

TEST_F(stall, fetch_waits_for_the_page)
{
	struct target *t = START(.stalled = true);
	struct pending_fetch fetch;

	pending_start(&fetch, t);
	EXPECT_EQ(-EBUSY, FETCH(t));
	ASSERT_EQ(0, ff_stall_release(&t->stall, 's'));
	ASSERT_EQ(TARGET_LEN, pending_finish(&fetch));
	EXPECT_TRUE(ff_all(fetch.buf, 's', TARGET_LEN));
	ASSERT_EQ(0, target_finish(t));
	EXPECT_TRUE(target_wrote(t, 0, 's', TARGET_LEN));
}

TEST_F(stall, listener_serves_others)
{
	struct target *t = START(.stalled = true, .sibling = true);
	struct target sibling = *t;
	struct pending_fetch fetch;

	pending_start(&fetch, t);
	EXPECT_EQ(0, target_ioctl(t, SECCOMP_IOCTL_NOTIF_ID_VALID, &t->id));

	sibling.pid = t->sibling;
	kill(sibling.pid, SIGUSR2);
	target_receive(&sibling);
	EXPECT_EQ(TARGET_LEN, FETCH(&sibling));
	EXPECT_EQ(0, target_finish(&sibling));

	ASSERT_EQ(0, ff_stall_release(&t->stall, 's'));
	EXPECT_EQ(TARGET_LEN, pending_finish(&fetch));
}

TEST_F(stall, supervisor_gives_up_and_denies)
{
	struct target *t = START(.stalled = true);
	struct pending_fetch fetch;

	pending_start(&fetch, t);
	pending_interrupt(&fetch);
	ASSERT_EQ(-EINTR, pending_finish(&fetch));
	ASSERT_EQ(0, target_answer(t, EACCES));

	ASSERT_EQ(0, ff_stall_release(&t->stall, 's'));
	EXPECT_EQ(EACCES, ff_wait(t->pid));
	EXPECT_TRUE(ff_all(fetch.buf, 0, TARGET_LEN));
}

TEST_F(stall, supervisor_gives_up_and_tries_again)
{
	struct target *t = START(.stalled = true);
	struct pending_fetch fetch;
	long ret;

	pending_start(&fetch, t);
	pending_interrupt(&fetch);
	ASSERT_EQ(-EINTR, pending_finish(&fetch));
	ASSERT_EQ(0, ff_stall_release(&t->stall, 's'));
	do {
		ret = FETCH(t);
	} while (ret == -EBUSY);

	/* Not the bytes of the abandoned request. */
	ASSERT_EQ(TARGET_LEN, ret);
	EXPECT_TRUE(ff_all(self->buf, 'a', TARGET_LEN));
	EXPECT_EQ(0, target_finish(t));
}

TEST_F(stall, listener_closed)
{
	struct target *t = START(.stalled = true);
	struct pending_fetch fetch;

	pending_start(&fetch, t);
	pending_interrupt(&fetch);
	ASSERT_EQ(-EINTR, pending_finish(&fetch));
	ASSERT_EQ(0, close(t->listener));
	ASSERT_EQ(0, ff_stall_release(&t->stall, 's'));
	EXPECT_STREQ("ENOSYS", strerrorname_np(ff_wait(t->pid)));
}

TEST_F(stall, target_killed)
{
	struct target *t = START(.stalled = true);
	struct pending_fetch fetch;

	pending_start(&fetch, t);
	kill(t->pid, SIGKILL);
	EXPECT_EQ(-ESRCH, pending_finish(&fetch));
	EXPECT_EQ(128 + SIGKILL, ff_wait(t->pid));
}

TEST_F(stall, target_signalled)
{
	struct target *t = START(.stalled = true);
	struct pending_fetch fetch;

	pending_start(&fetch, t);
	kill(t->pid, SIGUSR1);
	ASSERT_EQ(0, ff_stall_release(&t->stall, 's'));
	EXPECT_EQ(-ESRCH, pending_finish(&fetch));
	EXPECT_EQ(EINTR, ff_wait(t->pid));
	EXPECT_EQ(0, lseek(t->file, 0, SEEK_END));
}

TEST_HARNESS_MAIN
