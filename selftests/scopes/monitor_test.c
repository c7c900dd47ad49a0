// SPDX-License-Identifier: GPL-2.0
/*
 * A monitor that is a module, such as Falco's driver, reads user memory in
 * tracepoints and probes. It sees what it would on a stock kernel, and the call
 * that it watches notices nothing.
 */
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "lib/controls.h"
#include "lib/harness.h"

#define DISPATCHER	"x64_sys_call"
#define SOCKET_WRITE	"sock_write_iter"
#define LEN		8UL

/* When the monitor reads: before the call's work, as it writes to a socket, or after. */
enum moment { BEFORE, WRITING, AFTER };

FIXTURE(monitor) {
	struct ffx monitor;
	struct ffx fx;
	int sockets[2];
	char *buf;
};

FIXTURE_VARIANT(monitor) {
	enum moment moment;
	struct ffx_attach attach;
};

FIXTURE_VARIANT_ADD(monitor, sys_enter) { BEFORE, { FFX_AT_SYS_ENTER } };
FIXTURE_VARIANT_ADD(monitor, sys_exit) { AFTER, { FFX_AT_SYS_EXIT } };
FIXTURE_VARIANT_ADD(monitor, tracepoint) { WRITING, { FFX_AT_SOCK_SEND } };
FIXTURE_VARIANT_ADD(monitor, breakpoint) { WRITING, { FFX_AT_KPROBE_POST, SOCKET_WRITE } };
FIXTURE_VARIANT_ADD(monitor, jump) { WRITING, { FFX_AT_KPROBE, SOCKET_WRITE } };
FIXTURE_VARIANT_ADD(monitor, function_entry) { BEFORE, { FFX_AT_KRETPROBE_ENTRY, DISPATCHER } };
FIXTURE_VARIANT_ADD(monitor, function_return) { AFTER, { FFX_AT_KRETPROBE, DISPATCHER } };

/* The kernel turns a breakpoint into a jump in the background. */
static bool await_jump(void)
{
	double deadline = ff_now() + FF_PATIENCE;
	char list[FF_PAGE];

	ff_mount_debug();
	while (ff_read_file("/sys/kernel/debug/kprobes/list", list, sizeof(list)) > 0 &&
	       ff_now() < deadline) {
		if (strstr(list, "[OPTIMIZED]") || strstr(list, "[FTRACE]"))
			return true;
		usleep(10 * 1000);
	}
	return false;
}

FIXTURE_SETUP(monitor)
{
	ASSERT_EQ(0, ff_unload());
	ASSERT_EQ(0, ffx_open(&self->fx, 0));
	ASSERT_EQ(0, ffx_open(&self->monitor, 0));
	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, self->sockets));
	self->buf = ff_map(FF_BUF_SIZE);
	ASSERT_EQ(0, ioctl(self->monitor.fd, FFX_IOC_MONITOR, &variant->attach));
	if (variant->attach.place == FFX_AT_KPROBE)
		ASSERT_TRUE(await_jump());
}

FF_UNLOADING_TEARDOWN(monitor);

/* Has the monitor make this read in each system call @nr. */
static void aim(struct ffx *monitor, long nr, enum ffx_op op, const void *addr, size_t len)
{
	struct ffx_step *step;

	ffx_reset(monitor);
	step = ffx_add(monitor, op, addr, len);
	memset(ffx_data(monitor, step), 0, len);
	step->arg = nr;
}

/* Whether the monitor ran once, and saw the bytes at @want. Says why if not. */
static bool saw(struct ffx *monitor, const void *want)
{
	const struct ffx_step *step = monitor->script->steps;
	/* Printing is a write, which the monitor may be watching. */
	unsigned int runs = monitor->script->done;
	size_t got = step->got;

	if (runs == 1 && got == step->len && !memcmp(ffx_data(monitor, step), want, got))
		return true;
	printf("# %s the module, %s ran %u times and got %zu of %llu bytes\n",
	       ff_loaded() ? "with" : "without", ffx_op_name(step->op), runs, got, step->len);
	return false;
}

/* Runs the body as a control without the module, and then with it. */
#define for_each_state(loaded) \
	for (int loaded = 0; loaded < 2 && (!loaded || load(_metadata)); loaded++)

static bool load(struct __test_metadata *_metadata)
{
	ASSERT_EQ(0, ff_load(NULL));
	return true;
}

TEST_F(monitor, sees_data_and_results)
{
	static const size_t sizes[] = { 64, FF_PAGE, FF_BUF_SIZE };
	struct ffx *monitor = &self->monitor;
	bool after = variant->moment == AFTER;

	for_each_state(loaded) {
		struct pollfd ready = { .fd = self->sockets[0], .events = POLLOUT }, asked = ready;
		struct iovec iov = { self->buf, FF_BUF_SIZE };

		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
			struct msghdr msg = { .msg_iov = &iov, .msg_iovlen = 1, .msg_flags = -1 };
			struct msghdr before = msg;

			memset(self->buf, 'a' + i, sizes[i]);
			aim(monitor, SYS_write, FFX_COPY_INATOMIC, self->buf, sizes[i]);
			ASSERT_EQ(sizes[i], write(self->sockets[0], self->buf, sizes[i]));
			EXPECT_TRUE(saw(monitor, self->buf));

			aim(monitor, SYS_recvmsg, FFX_COPY_INATOMIC, &msg, sizeof(msg));
			ASSERT_EQ(sizes[i], recvmsg(self->sockets[1], &msg, 0));
			ASSERT_EQ(0, msg.msg_flags);
			if (variant->moment != WRITING)
				EXPECT_TRUE(saw(monitor, after ? &msg : &before));
		}

		aim(monitor, SYS_poll, FFX_COPY_INATOMIC, &ready, sizeof(ready));
		ASSERT_EQ(1, syscall(SYS_poll, &ready, 1, 0));
		if (variant->moment != WRITING)
			EXPECT_TRUE(saw(monitor, after ? &ready : &asked));
	}
	EXPECT_EQ(0, ff_stat("refused"));
	EXPECT_EQ(0, ff_stat("changed"));
}

/*
 * The monitor reads a word, of which the call fetches the first half before the
 * monitor's moment of writing, and the second half only afterwards.
 */
TEST_F(monitor, leaves_the_call_alone)
{
	static const enum ffx_op ops[] = { FFX_COPY_INATOMIC, FFX_COPY, FFX_GET, FFX_STRNCPY };
	static const char *const seen[] = {
		[BEFORE] = "aaaaaaaa", [WRITING] = "bbbbaaaa", [AFTER] = "bbbbcccc",
	};
	char *early = self->buf, *late = early + LEN / 2;
	struct ffx_step *again, *first;
	struct ffx *fx = &self->fx, *monitor = &self->monitor;

	ffx_add(fx, FFX_COPY, early, LEN / 2);
	ffx_fill(fx, early, 'b', LEN / 2);
	ffx_write_fd(fx, self->sockets[0], self->buf + FF_PAGE, 1);
	ffx_fill(fx, late, 'c', LEN / 2);
	again = ffx_add(fx, FFX_COPY, early, LEN / 2);
	first = ffx_add(fx, FFX_COPY, late, LEN / 2);

	for_each_state(loaded) {
		for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
			memset(self->buf, 'a', LEN);
			aim(monitor, SYS_ioctl, ops[i], self->buf, LEN);
			ASSERT_EQ(0, ffx_run(fx));
			EXPECT_TRUE(saw(monitor, seen[variant->moment]));
			EXPECT_TRUE(ffx_saw(fx, again, loaded ? 'a' : 'b'));
			EXPECT_TRUE(ffx_saw(fx, first, 'c'));
		}
	}
	/* Each call's own second fetch, and nothing else. */
	EXPECT_EQ(ARRAY_SIZE(ops), ff_stat("changed"));
	EXPECT_EQ(0, ff_stat("refused"));
}

TEST_HARNESS_MAIN
