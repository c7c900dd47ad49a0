// SPDX-License-Identifier: GPL-2.0
/* Double fetches in the kernel's own system calls, seen to replay. */
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "lib/harness.h"

/* Stores @value in @word while a fetch is stalled, then supplies a page of zeros. */
struct ambush {
	struct ff_stall stall;
	uintptr_t *word;
	uintptr_t value;
};

static void *ambush_thread(void *arg)
{
	struct ambush *ambush = arg;

	if (ff_stall_await(&ambush->stall))
		ff_die("no fetch stalled");
	*ambush->word = ambush->value;
	if (ff_stall_release(&ambush->stall, 0))
		ff_die("cannot end the stall");
	return NULL;
}

static pthread_t lay_ambush(struct ambush *ambush, void *page)
{
	if (ff_stall_init(&ambush->stall, page, FF_PAGE))
		ff_die("userfaultfd");
	return ff_spawn(ambush_thread, ambush);
}

FF_CONTROLLED_FIXTURE(stock);

/* execve() counts argv, counts envp, and then reads argv again to copy it. */
TEST_F(stock, execve_argv)
{
	pid_t child = fork();

	if (!child) {
		char script[] = "exit 10", *argv[] = { "sh", "-c", script, NULL };
		struct ambush ambush = {
			.word = (uintptr_t *)&argv[2],
			.value = (uintptr_t)"exit 20",
		};

		lay_ambush(&ambush, self->buf);
		execve("/bin/sh", argv, (char **)self->buf);
		ff_die("cannot run /bin/sh");
	}
	EXPECT_EQ(variant->loaded ? 10 : 20, ff_wait(child));
}

struct sender {
	pid_t receiver;
	int fd;
	struct msghdr *msg;
};

static void *shorten_name_and_send(void *arg)
{
	struct sender *sender = arg;

	if (ff_wait_blocked(sender->receiver, SYS_recvmsg))
		ff_die("recvmsg() did not block");
	sender->msg->msg_namelen = 0;
	if (send(sender->fd, "", 1, 0) != 1)
		ff_die("send");
	return NULL;
}

/* recvmsg() reads msg_namelen before it waits, and again to store the name. */
TEST_F(stock, recvmsg_namelen)
{
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	struct msghdr msg = { .msg_name = &name, .msg_namelen = sizeof(name) };
	struct sender sender = { .receiver = gettid(), .msg = &msg };
	pthread_t thread;
	int fds[2];

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_DGRAM, 0, fds));
	ASSERT_EQ(0, bind(fds[1], (struct sockaddr *)&name, sizeof(name.sun_family)));
	name.sun_family = AF_UNSPEC;
	sender.fd = fds[1];
	thread = ff_spawn(shorten_name_and_send, &sender);
	ASSERT_EQ(0, recvmsg(fds[0], &msg, 0));
	pthread_join(thread, NULL);
	EXPECT_EQ(variant->loaded ? AF_UNIX : AF_UNSPEC, name.sun_family);
}

/*
 * These calls discard one of their two values, so only the module can tell
 * that they differed. The control is the same call with no change.
 */
FF_FIXTURE(counted);

/* dest_count is read alone, then with the whole structure, which stalls before it. */
TEST_F(counted, fideduperange_count)
{
	char *count = self->buf + FF_PAGE;
	void *range = count - offsetof(struct file_dedupe_range, dest_count);
	int fd = memfd_create("source", 0);

	for (int changes = 0; changes < 2; changes++) {
		struct ambush ambush = { .word = (uintptr_t *)count, .value = 1 + changes };
		pthread_t thread = lay_ambush(&ambush, self->buf);

		*ambush.word = 1;
		/* tmpfs refuses, but only after both fetches. */
		ASSERT_EQ(-1, ioctl(fd, FIDEDUPERANGE, range));
		ASSERT_EQ(EOPNOTSUPP, errno);
		pthread_join(thread, NULL);
		ff_stall_destroy(&ambush.stall);
		EXPECT_EQ(changes, ff_stat("changed"));
	}
}

TEST_F(counted, getsockopt_optlen)
{
	int fd = socket(AF_UNIX, SOCK_STREAM, 0), value[2];
	socklen_t *len = (socklen_t *)self->buf;
	long long before = ff_baseline("double_fetches");
	double deadline = ff_now() + FF_PATIENCE;
	struct ff_flipper flipper;

	*len = sizeof(int);
	for (int i = 0; i < 100; i++)
		ASSERT_EQ(0, getsockopt(fd, SOL_SOCKET, SO_TYPE, value, len));
	EXPECT_LE(before + 100, ff_stat("double_fetches"));
	EXPECT_EQ(0, ff_stat("changed"));

	ff_flipper_start(&flipper, len, sizeof(*len), sizeof(int), sizeof(value));
	while (!ff_stat("changed") && ff_now() < deadline) {
		for (int i = 0; i < 1000; i++) {
			ASSERT_EQ(0, getsockopt(fd, SOL_SOCKET, SO_TYPE, value, len));
			ASSERT_EQ(SOCK_STREAM, value[0]);
		}
	}
	ff_flipper_stop(&flipper);
	EXPECT_LT(0, ff_stat("changed"));
}

/* pselect6() reads its last argument with unsafe_get_user(). Make it the timeout too. */
TEST_F(counted, pselect_sigset_argument)
{
	for (int aliased = 0; aliased < 2; aliased++) {
		long long repeats = -ff_baseline("double_fetches");

		for (int i = 0; i < 100; i++)
			ASSERT_EQ(0, syscall(SYS_pselect6, 0, NULL, NULL, NULL, self->buf,
					     aliased ? self->buf : self->buf + 64));
		repeats += ff_stat("double_fetches");
		EXPECT_EQ(aliased, repeats >= 100);
	}
}

TEST_HARNESS_MAIN
