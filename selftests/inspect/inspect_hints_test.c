// SPDX-License-Identifier: GPL-2.0
/* Notifications of a call's result, and the hints by which a filter saves round trips. */
#include <firstfetch/seccomp_fetch.h>
#include <linux/filter.h>
#include <signal.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "lib/harness.h"

#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS	SECCOMP_IOW(4, __u64)
#endif

#define LEN	16
#define WATCH	(SECCOMP_USER_NOTIF_FLAG_CONTINUE | SECCOMP_USER_NOTIF_FLAG_RETURN)

/* The target is a thread, whose one filtered call writes @parts, or their first, to @file. */
FIXTURE(hints) {
	int listener, file, go[2];
	long nr, hint, result;
	struct iovec parts[2];
	char bytes[2 * LEN];
	pthread_t thread;
	struct seccomp_notif call;
};

#define STATE FIXTURE_DATA(hints)

FIXTURE_SETUP(hints)
{
	ASSERT_EQ(0, ff_reload(NULL));
	ASSERT_EQ(0, pipe(self->go));
	self->file = memfd_create("written", 0);
	memset(self->bytes, 'a', sizeof(self->bytes));
	self->parts[0] = (struct iovec){ self->bytes, LEN };
	self->parts[1] = (struct iovec){ self->bytes + LEN, LEN };
}

FF_UNLOADING_TEARDOWN(hints);

static void *target(void *arg)
{
	STATE *self = arg;
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, self->nr, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_USER_NOTIF | self->hint),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	int listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
			       SECCOMP_FILTER_FLAG_NEW_LISTENER, &(struct sock_fprog){ 4, filter });
	char go;

	__atomic_store_n(&self->listener, listener, __ATOMIC_RELEASE);
	if (read(self->go[0], &go, 1) != 1)
		ff_die("cannot wait");
	if (self->nr == SYS_pwritev)
		self->result = pwritev(self->file, self->parts, 2, 0);
	else
		self->result = pwrite(self->file, self->parts[0].iov_base, LEN, 0);
	return NULL;
}

static void receive(STATE *self)
{
	memset(&self->call, 0, sizeof(self->call));
	if (ioctl(self->listener, SECCOMP_IOCTL_NOTIF_RECV, &self->call))
		ff_die("no notification");
}

/* Returns once the first notification has been received. */
static void start(STATE *self, long nr, long hint, unsigned long flags)
{
	self->nr = nr;
	self->hint = hint;
	self->thread = ff_spawn(target, self);
	while (!__atomic_load_n(&self->listener, __ATOMIC_ACQUIRE))
		usleep(1000);
	if (ioctl(self->listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, flags) ||
	    write(self->go[1], "", 1) != 1)
		ff_die("cannot release the target");
	receive(self);
}

static int answer(STATE *self, __u32 flags, int error)
{
	struct seccomp_notif_resp response = { self->call.id, 0, error, flags };

	return ioctl(self->listener, SECCOMP_IOCTL_NOTIF_SEND, &response) ? errno : 0;
}

static long finish(STATE *self, __u32 flags, int error)
{
	return answer(self, flags, error) ?: pthread_join(self->thread, NULL) ?: self->result;
}

static bool fetches(STATE *self, const void *addr, int byte)
{
	char seen[LEN];
	struct seccomp_notif_fetch fetch = { self->call.id, (uintptr_t)addr, (uintptr_t)seen, LEN };

	return ioctl(self->listener, SECCOMP_IOCTL_NOTIF_FETCH, &fetch) == LEN &&
	       ff_all(seen, byte, LEN);
}

static bool wrote(STATE *self, int byte, size_t len)
{
	char seen[2 * LEN];

	return pread(self->file, seen, sizeof(seen), 0) == len && ff_all(seen, byte, len);
}

TEST_F(hints, result_follows_and_cannot_be_changed)
{
	start(self, SYS_pwrite64, 0, 0);
	EXPECT_EQ(0, self->call.flags);
	EXPECT_EQ(EINVAL, answer(self, SECCOMP_USER_NOTIF_FLAG_RETURN, 0));
	ASSERT_EQ(0, answer(self, WATCH, 0));
	receive(self);
	EXPECT_EQ(SECCOMP_NOTIF_RETURNED, self->call.flags);
	EXPECT_EQ(LEN, self->call.data.instruction_pointer);
	EXPECT_EQ(LEN, finish(self, 0, -EPERM));
}

static void ignore(int signal)
{
}

TEST_F(hints, signal_does_not_lose_a_result)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore }, NULL);
	start(self, SYS_pwrite64, SECCOMP_HINT_RUN, SECCOMP_USER_NOTIF_FD_HINTS);
	pthread_kill(self->thread, SIGUSR1);
	usleep(100000);
	EXPECT_EQ(LEN, finish(self, 0, 0));
}

TEST_F(hints, input_is_fixed_before_the_notification)
{
	start(self, SYS_pwrite64, SECCOMP_HINT_BYTES(1, 2), SECCOMP_USER_NOTIF_FD_HINTS);
	memset(self->bytes, 'b', LEN);
	EXPECT_TRUE(fetches(self, self->bytes, 'a'));
	EXPECT_EQ(LEN, finish(self, SECCOMP_USER_NOTIF_FLAG_CONTINUE, 0));
	EXPECT_TRUE(wrote(self, 'a', LEN));
}

TEST_F(hints, input_of_a_fixed_size)
{
	start(self, SYS_pwrite64, SECCOMP_HINT_WORDS(1, LEN / 4), SECCOMP_USER_NOTIF_FD_HINTS);
	memset(self->bytes, 'b', LEN);
	EXPECT_EQ(LEN, finish(self, SECCOMP_USER_NOTIF_FLAG_CONTINUE, 0));
	EXPECT_TRUE(wrote(self, 'a', LEN));
}

TEST_F(hints, ignored_unless_the_listener_takes_them)
{
	start(self, SYS_pwrite64, SECCOMP_HINT_BYTES(1, 2) | SECCOMP_HINT_RUN, 0);
	memset(self->bytes, 'b', LEN);
	EXPECT_EQ(LEN, finish(self, SECCOMP_USER_NOTIF_FLAG_CONTINUE, 0));
	EXPECT_TRUE(wrote(self, 'b', LEN));
}

TEST_F(hints, call_that_ran_shows_what_it_used)
{
	start(self, SYS_pwritev, SECCOMP_HINT_IOVEC(1, 2) | SECCOMP_HINT_RUN,
	      SECCOMP_USER_NOTIF_FD_HINTS);
	EXPECT_EQ(SECCOMP_NOTIF_RETURNED, self->call.flags);
	EXPECT_TRUE(wrote(self, 'a', 2 * LEN));
	memset(self->bytes, 'b', 2 * LEN);
	EXPECT_TRUE(fetches(self, self->bytes + LEN, 'a'));
	EXPECT_FALSE(fetches(self, self->bytes + 1, 'b'));
	EXPECT_EQ(2 * LEN, finish(self, 0, 0));
}

static void expect_to_be_asked(struct __test_metadata *_metadata, STATE *self, long hint)
{
	start(self, SYS_pwritev, hint | SECCOMP_HINT_RUN, SECCOMP_USER_NOTIF_FD_HINTS);
	EXPECT_EQ(0, self->call.flags);
	EXPECT_EQ(-1, finish(self, 0, -EPERM));
	EXPECT_TRUE(wrote(self, 0, 0));
}

TEST_F(hints, bad_address_does_not_run)
{
	self->parts[1].iov_base = NULL;
	expect_to_be_asked(_metadata, self, SECCOMP_HINT_IOVEC(1, 2));
}

TEST_F(hints, large_input_does_not_run)
{
	self->parts[1] = (struct iovec){ ff_map(SECCOMP_FETCH_MAX), SECCOMP_FETCH_MAX };
	expect_to_be_asked(_metadata, self, SECCOMP_HINT_IOVEC(1, 2));
}

TEST_F(hints, bad_hint_does_not_run)
{
	expect_to_be_asked(_metadata, self, SECCOMP_HINT_IOVEC(6, 2));
}

TEST_F(hints, unprotected_input_does_not_run)
{
	ASSERT_EQ(0, ff_set("mode", "detect"));
	expect_to_be_asked(_metadata, self, SECCOMP_HINT_IOVEC(1, 2));
}

TEST_HARNESS_MAIN
