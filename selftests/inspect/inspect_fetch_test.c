// SPDX-License-Identifier: GPL-2.0
/* SECCOMP_IOCTL_NOTIF_FETCH: what it holds, and which requests it rejects. */
#include <limits.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "inspect/harness.h"

#define STRING SECCOMP_FETCH_FLAG_STRING

TARGET_FIXTURE(fetch);

TEST_F(fetch, control_process_vm_readv_fixes_nothing)
{
	struct target *t = START();
	struct iovec local = { self->buf, TARGET_LEN }, remote = { t->memory, TARGET_LEN };

	ASSERT_EQ(TARGET_LEN, process_vm_readv(t->pid, &local, 1, &remote, 1, 0));
	EXPECT_TRUE(ff_all(self->buf, 'a', TARGET_LEN));
	memset(t->memory, 'b', TARGET_LEN);
	ASSERT_EQ(0, target_finish(t));
	EXPECT_TRUE(target_wrote(t, 0, 'b', TARGET_LEN));
}

TEST_F(fetch, fixes_exactly_the_range)
{
	struct target *t = START();

	ASSERT_EQ(8, target_fetch(t, t->memory + 4, self->buf, 8, 0));
	EXPECT_STREQ("aaaaaaaa", self->buf);
	memset(t->memory, 'b', TARGET_LEN);
	ASSERT_EQ(0, target_finish(t));
	EXPECT_TRUE(target_wrote(t, 0, 'b', 4));
	EXPECT_TRUE(target_wrote(t, 4, 'a', 8));
	EXPECT_TRUE(target_wrote(t, 12, 'b', 4));
}

TEST_F(fetch, later_fetches_replay)
{
	struct target *t = START();

	ASSERT_EQ(4, target_fetch(t, t->memory + 4, self->buf, 4, 0));
	memset(t->memory, 'b', TARGET_LEN);
	ASSERT_EQ(TARGET_LEN, FETCH(t));
	EXPECT_STREQ("bbbbaaaabbbbbbbb", self->buf);
}

/* A write this long is payload, of which the call would keep only the extent. */
TEST_F(fetch, largest_range_holds_under_payload)
{
	struct target *t = START(.len = TARGET_MEMORY);

	ASSERT_EQ(SECCOMP_FETCH_MAX, target_fetch(t, t->memory, self->buf, SECCOMP_FETCH_MAX, 0));
	EXPECT_TRUE(ff_all(self->buf, 'a', SECCOMP_FETCH_MAX));
	memset(t->memory, 'b', TARGET_MEMORY);
	ASSERT_EQ(0, target_finish(t));
	EXPECT_TRUE(target_wrote(t, 0, 'a', SECCOMP_FETCH_MAX));
	EXPECT_TRUE(target_wrote(t, SECCOMP_FETCH_MAX, 'b', FF_PAGE));
}

TEST_F(fetch, lasts_for_one_call)
{
	struct target *t = START(.repeats = 1);

	ASSERT_EQ(TARGET_LEN, FETCH(t));
	memset(t->memory, 'b', TARGET_LEN);
	ASSERT_EQ(0, target_answer(t, 0));
	target_receive(t);
	EXPECT_TRUE(target_wrote(t, 0, 'a', TARGET_LEN));
	ASSERT_EQ(0, target_finish(t));
	EXPECT_TRUE(target_wrote(t, 0, 'b', TARGET_LEN));
}

TEST_F(fetch, is_no_double_fetch)
{
	struct target *t = START();
	long long before = ff_baseline("double_fetches");

	ASSERT_EQ(TARGET_LEN, FETCH(t));
	memset(t->memory, 'b', TARGET_LEN);
	ASSERT_EQ(TARGET_LEN, FETCH(t));
	ASSERT_EQ(0, target_finish(t));
	EXPECT_EQ(before, ff_stat("double_fetches"));
	/* The change that was hidden from the call is counted all the same. */
	EXPECT_LT(0, ff_stat("changed"));
}

TEST_F(fetch, string_is_fixed_up_to_its_nul)
{
	struct target *t = START();

	t->memory[3] = '\0';
	memset(self->buf, 'x', 64);
	ASSERT_EQ(4, target_fetch(t, t->memory, self->buf, 64, STRING));
	EXPECT_STREQ("aaa", self->buf);
	EXPECT_TRUE(ff_all(self->buf + 4, 'x', 60));
	memset(t->memory, 'b', TARGET_LEN);
	ASSERT_EQ(0, target_finish(t));
	EXPECT_TRUE(target_wrote(t, 0, 'a', 3));
	EXPECT_TRUE(target_wrote(t, 3, '\0', 1));
	EXPECT_TRUE(target_wrote(t, 4, 'b', TARGET_LEN - 4));
}

TEST_F(fetch, string_limits)
{
	struct target *t = START();
	char *end = t->memory + TARGET_MEMORY;

	t->memory[SECCOMP_FETCH_MAX - 1] = '\0';
	end[-4] = '\0';
	EXPECT_EQ(-ENAMETOOLONG, target_fetch(t, t->memory, self->buf, PATH_MAX, STRING));
	EXPECT_EQ(-ENAMETOOLONG,
		  target_fetch(t, t->memory, self->buf, SECCOMP_FETCH_MAX - 1, STRING));
	EXPECT_EQ(SECCOMP_FETCH_MAX,
		  target_fetch(t, t->memory, self->buf, SECCOMP_FETCH_MAX, STRING));
	EXPECT_EQ(1, target_fetch(t, end - 4, self->buf, 1, STRING));
	/* The limit may reach into a bad page; the string may not. */
	EXPECT_EQ(3, target_fetch(t, end - 6, self->buf, PATH_MAX, STRING));
	EXPECT_EQ(-EFAULT, target_fetch(t, end - 3, self->buf, PATH_MAX, STRING));
}

TEST_F(fetch, bad_requests_leave_the_call_working)
{
	struct target *t = START();
	char *end = t->memory + TARGET_MEMORY;
	const void *bad[] = {
		NULL, end, end - 8,
		(char *)0x8000000000000000,	/* not canonical */
		(char *)0xffffffff81000000,	/* kernel text */
		(char *)-8,			/* wraps around */
	};

	for (__u32 flags = 0; flags <= STRING; flags++) {
		for (int i = 0; i < ARRAY_SIZE(bad); i++) {
			EXPECT_EQ(-EFAULT, target_fetch(t, bad[i], self->buf, 16, flags))
				TH_LOG("address %p, flags %u", bad[i], flags);
		}
		EXPECT_EQ(-EINVAL, target_fetch(t, t->memory, self->buf, 0, flags));
		EXPECT_EQ(-E2BIG,
			  target_fetch(t, t->memory, self->buf, SECCOMP_FETCH_MAX + 1, flags));
		EXPECT_EQ(-E2BIG, target_fetch(t, t->memory, self->buf, UINT_MAX, flags));
	}
	EXPECT_EQ(-EINVAL, target_fetch(t, t->memory, self->buf, 16, STRING << 1));
	EXPECT_EQ(-EINVAL, target_fetch(t, t->memory, self->buf, 16, 1U << 31));
	EXPECT_EQ(-EFAULT, target_fetch(t, t->memory, end, 16, 0));
	EXPECT_EQ(-EFAULT, target_ioctl(t, SECCOMP_IOCTL_NOTIF_FETCH, end));
	EXPECT_TRUE(ff_all(self->buf, 0, TARGET_MEMORY));

	EXPECT_EQ(TARGET_LEN, FETCH(t));
	EXPECT_EQ(0, target_finish(t));
	EXPECT_TRUE(target_wrote(t, 0, 'a', TARGET_LEN));
}

/* Copies may take a quarter of max_bytes. An extent must not pass for success. */
TEST_F(fetch, range_beyond_the_copy_budget)
{
	struct target *t;

	ASSERT_EQ(0, ff_set("max_bytes", "256K"));
	t = START();
	EXPECT_EQ(-ENOMEM, target_fetch(t, t->memory, self->buf, SECCOMP_FETCH_MAX, 0));
	EXPECT_EQ(-ENOMEM, target_fetch(t, t->memory, self->buf, SECCOMP_FETCH_MAX, STRING));
	EXPECT_TRUE(ff_all(self->buf, 0, TARGET_MEMORY));
	ASSERT_EQ(0, target_answer(t, EACCES));
	EXPECT_EQ(EACCES, ff_wait(t->pid));
}

TEST_F(fetch, stale_and_early_ids)
{
	struct target *t = START(.repeats = 1);
	struct pollfd next = { .fd = t->listener, .events = POLLIN };

	ASSERT_EQ(0, target_answer(t, 0));
	ASSERT_EQ(1, poll(&next, 1, -1));
	EXPECT_EQ(-ENOENT, FETCH(t));
	/* Ids are consecutive: this is the call that waits to be received. */
	t->id++;
	EXPECT_EQ(-EINPROGRESS, FETCH(t));
	t->id++;
	EXPECT_EQ(-ENOENT, FETCH(t));

	target_receive(t);
	EXPECT_EQ(TARGET_LEN, FETCH(t));
	ASSERT_EQ(0, target_finish(t));
	EXPECT_EQ(-ENOENT, FETCH(t));
}

/* Fetches in a child that has become nobody. Returns the errno, or 0. */
static int fetch_as_nobody(struct target *t)
{
	char buf[TARGET_LEN] = {};
	pid_t pid = fork();
	long ret;

	if (pid)
		return ff_wait(pid);
	if (setgid(NOBODY) || setuid(NOBODY))
		_exit(ENOTRECOVERABLE);
	ret = target_fetch(t, t->memory, buf, sizeof(buf), 0);
	if (!ff_all(buf, ret < 0 ? 0 : 'a', sizeof(buf)))
		_exit(EBADMSG);
	_exit(ret < 0 ? -ret : 0);
}

TEST_F(fetch, needs_ptrace_access)
{
	struct target *root = START();

	EXPECT_EQ(0, fetch_as_nobody(START(.nobody = true)));
	EXPECT_EQ(EPERM, fetch_as_nobody(START(.nobody = true, .undumpable = true)));
	EXPECT_EQ(EPERM, fetch_as_nobody(root));

	/* The refused request has fixed nothing. */
	memset(root->memory, 'b', TARGET_LEN);
	ASSERT_EQ(0, target_finish(root));
	EXPECT_TRUE(target_wrote(root, 0, 'b', TARGET_LEN));
}

TEST_HARNESS_MAIN
