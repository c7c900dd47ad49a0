// SPDX-License-Identifier: GPL-2.0
/* Each message of sendmmsg() and recvmmsg() has a scope of its own, as do a module's options. */
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>

#include "lib/batch.h"
#include "lib/harness.h"
#include "lib/memory.h"

FIXTURE(apart) {
	int pair[2];
};

FIXTURE_VARIANT(apart) {
	const char *params;
};

FIXTURE_VARIANT_ADD(apart, without_module) { NULL };
FIXTURE_VARIANT_ADD(apart, enforce) { "" };
FIXTURE_VARIANT_ADD(apart, all_payload_bulk) { "pin_threshold=1" };
FIXTURE_VARIANT_ADD(apart, detect) { "mode=detect" };
FIXTURE_VARIANT_ADD(apart, traced) { "tracers=on profile=on" };

FIXTURE_SETUP(apart)
{
	ASSERT_EQ(0, variant->params ? ff_reload(variant->params) : ff_unload());
	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_DGRAM, 0, self->pair));
}

FIXTURE_TEARDOWN_PARENT(apart)
{
	if (variant->params) {
		EXPECT_EQ(0, ff_stat("refused") + ff_stat("would_refuse"));
		EXPECT_EQ(0, ff_stat("changed") + ff_stat("read_backs"));
	}
	EXPECT_EQ(0, ff_unload());
}

TEST_F(apart, a_message_may_use_what_an_earlier_one_sent_or_wrote)
{
	static struct knotted_batch batch;
	struct ffx monitor;

	/* With a tracer attached, the module keeps what earlier messages fetched. */
	ASSERT_EQ(0, ffx_open(&monitor, 0));
	ASSERT_EQ(0, ioctl(monitor.fd, FFX_IOC_MONITOR, &(struct ffx_attach){ FFX_AT_SYS_EXIT }));
	EXPECT_EQ(4, knotted_send(&batch, self->pair[0]));
	EXPECT_TRUE(knotted_arrived(self->pair[1]));
}

/* Both messages use one iovec, and the first datagram lands on it. */
TEST_F(apart, a_datagram_may_redirect_the_next)
{
	char text[8] = "";
	struct iovec part = { &part, sizeof(part) }, next = { text, sizeof(text) };
	struct mmsghdr messages[2] = { [0 ... 1] = { { .msg_iov = &part, .msg_iovlen = 1 } } };

	ASSERT_EQ(sizeof(next), write(self->pair[0], &next, sizeof(next)));
	ASSERT_EQ(3, write(self->pair[0], "hi", 3));
	ASSERT_EQ(2, recvmmsg(self->pair[1], messages, 2, MSG_DONTWAIT, NULL));
	EXPECT_STREQ("hi", text);
}

TEST_F(apart, options_may_lie_within_the_image_of_a_module)
{
	const size_t size = 8 * MIB;
	char *image = ff_map(size);

	ASSERT_LT(0, ff_read_file(getenv("FIRSTFETCH_FIXTURE_KO"), image, size));
	ASSERT_EQ(0, ff_load_fixture());
	ASSERT_EQ(0, syscall(SYS_delete_module, FFX_NAME, O_NONBLOCK));
	EXPECT_EQ(0, syscall(SYS_init_module, image, size, image + size - 1));
}

FF_CONTROLLED_FIXTURE(within);

/*
 * The kernel reads msg_namelen before and after it delivers a datagram. Each
 * datagram here lands on its own message's, and makes it negative.
 */
static int receive_over_own_length(void)
{
	struct sockaddr_un names[2];
	struct mmsghdr messages[2];
	struct iovec parts[2];
	int pair[2];

	must(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair), "socketpair");
	must(bind(pair[0], &(struct sockaddr){ AF_UNIX }, sizeof(sa_family_t)), "bind");
	for (int i = 0; i < 2; i++) {
		parts[i] = (struct iovec){ &messages[i].msg_hdr.msg_namelen, sizeof(int) };
		messages[i].msg_hdr = (struct msghdr){ &names[i], sizeof(names[i]), &parts[i], 1 };
		must(write(pair[0], &(int){ -1 }, sizeof(int)), "write");
	}
	return recvmmsg(pair[1], messages, 2, MSG_DONTWAIT, NULL);
}

TEST_F(within, each_message_is_protected_unless_its_call_is_exempt)
{
	EXPECT_EQ(variant->loaded ? 2 : -1, receive_over_own_length());
	if (variant->loaded)
		ASSERT_EQ(0, ff_set("exempt_syscalls", "recvmmsg"));
	EXPECT_EQ(-1, receive_over_own_length());
}

FF_FIXTURE(bounded);

TEST_F(bounded, a_batch_holds_no_more_than_its_largest_message)
{
	enum { MESSAGES = 64, PARTS = 256 };
	static struct iovec parts[MESSAGES][PARTS];
	static struct mmsghdr messages[MESSAGES];
	const char *data = ff_map(2 * MESSAGES * PARTS);
	struct meter meter;
	int pair[2];

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	for (int i = 0; i < MESSAGES; i++) {
		for (int k = 0; k < PARTS; k++)
			parts[i][k] = (struct iovec){ (char *)data + 2 * (i * PARTS + k), 1 };
		messages[i].msg_hdr = (struct msghdr){ .msg_iov = parts[i], .msg_iovlen = PARTS };
	}
	meter_start(&meter);
	EXPECT_EQ(MESSAGES, sendmmsg(pair[0], messages, MESSAGES, 0));
	EXPECT_GE(PAYLOAD_OVERHEAD, meter_stop(&meter, SYS_sendmmsg));
}

TEST_HARNESS_MAIN
