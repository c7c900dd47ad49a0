// SPDX-License-Identifier: GPL-2.0
/* What a monitor has read of a batch binds every message, and nothing else does. */
#include <sys/syscall.h>

#include "inspect/harness.h"
#include "lib/batch.h"

#define MESSAGES 3

FF_CONTROLLED_FIXTURE(batch);

/* Every message sends the same bytes. */
static ssize_t by_sendmmsg(int fd, const void *source, size_t len)
{
	struct iovec part = { (void *)source, len };
	struct mmsghdr messages[MESSAGES];

	for (int i = 0; i < MESSAGES; i++)
		messages[i].msg_hdr = (struct msghdr){ .msg_iov = &part, .msg_iovlen = 1 };
	return sendmmsg(fd, messages, MESSAGES, 0) == MESSAGES ? len : -1;
}

TEST_F(batch, every_message_sends_what_the_supervisor_saw)
{
	const size_t seen = TARGET_LEN / 2;
	struct target *t;
	int pair[2];

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
	t = START(.len = TARGET_LEN, .nr = SYS_sendmmsg, .fd = pair[0], .send = by_sendmmsg);
	EXPECT_EQ(variant->loaded ? seen : -EOPNOTSUPP,
		  target_fetch(t, t->memory, self->buf, seen, 0));
	memset(t->memory, 'b', TARGET_LEN);
	ASSERT_EQ(0, target_finish(t));
	for (int i = 0; i < MESSAGES; i++) {
		ASSERT_EQ(TARGET_LEN, recv(pair[1], self->buf, TARGET_LEN, MSG_DONTWAIT));
		EXPECT_TRUE(ff_all(self->buf, variant->loaded ? 'a' : 'b', seen));
		EXPECT_TRUE(ff_all(self->buf + seen, 'b', TARGET_LEN - seen));
	}
}

static ssize_t by_knotted_batch(int fd, const void *source, size_t len)
{
	static struct knotted_batch batch;

	return knotted_send(&batch, fd) == ARRAY_SIZE(batch.messages) ? len : -1;
}

TEST_F(batch, messages_stay_apart_in_what_it_did_not_see)
{
	struct target *t;
	int pair[2];

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
	t = START(.len = TARGET_LEN, .nr = SYS_sendmmsg, .fd = pair[0], .send = by_knotted_batch);
	EXPECT_EQ(variant->loaded ? TARGET_LEN : -EOPNOTSUPP, FETCH(t));
	ASSERT_EQ(0, target_finish(t));
	EXPECT_TRUE(knotted_arrived(pair[1]));
}

/* The second message stalls on its data, and meanwhile the first one's changes. */
static void *change_behind_the_call(void *arg)
{
	struct ff_stall *stall = arg;

	if (ff_stall_await(stall))
		ff_die("nobody stalled");
	memset(stall->addr - FF_PAGE, 'b', TARGET_LEN);
	ff_stall_release(stall, 'c');
	return NULL;
}

TEST_F(batch, a_tracer_at_its_end_sees_what_the_first_message_sent)
{
	struct iovec parts[2] = { { self->buf, TARGET_LEN }, { self->buf + FF_PAGE, TARGET_LEN } };
	struct mmsghdr messages[2];
	struct ff_stall stall;
	struct ffx_step *look;
	pthread_t thread;
	int pair[2];

	for (int i = 0; i < 2; i++)
		messages[i].msg_hdr = (struct msghdr){ .msg_iov = &parts[i], .msg_iovlen = 1 };
	if (variant->loaded)
		ASSERT_EQ(0, ff_set("tracers", "on"));
	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
	ASSERT_EQ(0, ioctl(self->fx.fd, FFX_IOC_MONITOR, &(struct ffx_attach){ FFX_AT_SYS_EXIT }));
	look = ffx_add(&self->fx, FFX_COPY_INATOMIC, memset(self->buf, 'a', TARGET_LEN), TARGET_LEN);
	look->arg = SYS_sendmmsg;
	ASSERT_EQ(0, ff_stall_init(&stall, self->buf + FF_PAGE, FF_PAGE));
	thread = ff_spawn(change_behind_the_call, &stall);
	ASSERT_EQ(2, sendmmsg(pair[0], messages, 2, 0));
	pthread_join(thread, NULL);
	EXPECT_TRUE(ffx_saw(&self->fx, look, variant->loaded ? 'a' : 'b'));
}

TEST_HARNESS_MAIN
