// SPDX-License-Identifier: GPL-2.0
/*
 * A monitor that is a module, such as Falco's driver, reads user memory in
 * tracepoints and probes. It sees what it would on a stock kernel, and the call
 * that it watches notices nothing. With tracers=on it sees what the call uses.
 */
#include <poll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "lib/controls.h"
#include "lib/harness.h"

#ifdef __x86_64__
#define DISPATCHER	"x64_sys_call"
#else
#define DISPATCHER	"invoke_syscall"
#endif
#define SOCKET_WRITE	"sock_write_iter"
#define LEN		8UL
/* What is kept of a call for tracers. A socket takes as much without blocking. */
#define SAMPLE	(64UL << 10)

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
#ifdef WITH_FTRACE
/* There a kprobe on a function's first five bytes rides on ftrace. */
FIXTURE_VARIANT_ADD(monitor, jump_past_ftrace) { WRITING, { FFX_AT_KPROBE, SOCKET_WRITE, 5 } };
FIXTURE_VARIANT_ADD(monitor, fprobe) { WRITING, { FFX_AT_FPROBE, SOCKET_WRITE } };
#endif

static bool is_breakpoint(unsigned int place)
{
#ifndef __x86_64__
	if (place == FFX_AT_KPROBE)
		return true;
#endif
	/* The dispatcher keeps its breakpoint if it has a jump table, as without retpolines. */
	if (place == FFX_AT_KRETPROBE_ENTRY)
		return !ff_kprobe_is_jump();
	return place == FFX_AT_KPROBE_POST;
}

FIXTURE_SETUP(monitor)
{
	ASSERT_EQ(0, ff_unload());
	ASSERT_EQ(0, ffx_open(&self->fx, 0));
	ASSERT_EQ(0, ffx_open(&self->monitor, 0));
	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, self->sockets));
	self->buf = ff_map(FF_BUF_SIZE);
	ASSERT_EQ(0, ioctl(self->monitor.fd, FFX_IOC_MONITOR, &variant->attach));
	if (variant->attach.place == FFX_AT_KPROBE && !is_breakpoint(FFX_AT_KPROBE))
		ASSERT_TRUE(ff_await_kprobe_jump());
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

static bool trace(struct __test_metadata *_metadata)
{
	ASSERT_EQ(0, ff_reload("tracers=on"));
	return true;
}

/* The same, with tracers=on. */
#define for_each_traced_state(traced) \
	for (int traced = 0; traced < 2 && (!traced || trace(_metadata)); traced++)

static void watch_traffic(struct __test_metadata *_metadata, FIXTURE_DATA(monitor) * self,
			  const FIXTURE_VARIANT(monitor) * variant, size_t most)
{
	const size_t sizes[] = { 64, MIN(4096, most), most };
	struct ffx *monitor = &self->monitor;
	bool after = variant->moment == AFTER;
	struct pollfd ready = { .fd = self->sockets[0], .events = POLLOUT }, asked = ready;
	struct iovec iov = { self->buf, SAMPLE };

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

	aim(monitor, SYS_ppoll, FFX_COPY_INATOMIC, &ready, sizeof(ready));
	ASSERT_EQ(1, syscall(SYS_ppoll, &ready, 1, NULL, NULL, 0));
	if (variant->moment != WRITING)
		EXPECT_TRUE(saw(monitor, after ? &ready : &asked));
}

TEST_F(monitor, sees_data_and_results)
{
	for_each_state(loaded)
		watch_traffic(_metadata, self, variant, SAMPLE);
	EXPECT_EQ(0, ff_stat("refused"));
	EXPECT_EQ(0, ff_stat("changed"));

	/* Nothing can be allocated at a breakpoint, or in any probe with PREEMPT_RT. */
	trace(_metadata);
	watch_traffic(_metadata, self, variant,
		      is_breakpoint(variant->attach.place) || ff_is_realtime() ? 1024 : SAMPLE);
	EXPECT_EQ(0, ff_stat("monitor_failures"));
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

/* The same call. Whichever of the two reads a byte first decides it for both. */
TEST_F(monitor, with_tracers_sees_what_the_call_uses)
{
	static const enum ffx_op ops[] = {
		FFX_COPY_INATOMIC, FFX_COPY, FFX_GET, FFX_GET_UNSAFE, FFX_STRNCPY, FFX_NOFAULT,
	};
	char *early = self->buf, *late = early + LEN / 2, used[LEN];
	struct ffx *fx = &self->fx, *monitor = &self->monitor;
	const void *shown = ffx_data(monitor, ffx_add(monitor, FFX_COPY, NULL, LEN));
	struct ffx_step *first, *second;

	first = ffx_add(fx, FFX_COPY, early, LEN / 2);
	ffx_fill(fx, early, 'b', LEN / 2);
	ffx_write_fd(fx, self->sockets[0], self->buf + FF_PAGE, 1);
	ffx_fill(fx, late, 'c', LEN / 2);
	second = ffx_add(fx, FFX_COPY, late, LEN / 2);

	for_each_traced_state(traced) {
		for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
			memset(self->buf, 'a', LEN);
			aim(monitor, SYS_ioctl, ops[i], self->buf, LEN);
			ASSERT_EQ(0, ffx_run(fx));
			memcpy(used, ffx_data(fx, first), LEN / 2);
			memcpy(used + LEN / 2, ffx_data(fx, second), LEN / 2);
			EXPECT_TRUE(saw(monitor, traced ? used : shown));
			EXPECT_EQ(traced, !memcmp(used, shown, LEN));
		}
	}
	EXPECT_EQ(0, ff_stat("refused"));
}

/* Another thread overwrites both the call's output and its payload before the call returns. */
TEST_F(monitor, with_tracers_sees_true_results_and_payload)
{
	const size_t sent = 2 * SAMPLE, start = 80;
	char *output = self->buf, *payload = ff_map(sent), want[start];
	struct ffx *monitor = &self->monitor, fx;

	ASSERT_EQ(0, ffx_open(&fx, 3 * sent));
	ffx_own_output(&fx, output, 'b', FFX_BY_COPY);
	ffx_add(&fx, FFX_PAYLOAD, payload, sent);
	ffx_fill(&fx, output, 'c', LEN);
	ffx_fill(&fx, payload, 'c', sent);
	ffx_write_fd(&fx, self->sockets[0], self->buf + FF_PAGE, 1);

	for_each_traced_state(traced) {
		bool before = variant->moment == BEFORE;

		memset(output, 'a', LEN);
		aim(monitor, SYS_ioctl, FFX_COPY_INATOMIC, output, LEN);
		ASSERT_EQ(0, ffx_run(&fx));
		EXPECT_TRUE(saw(monitor, memset(want, before ? 'a' : traced ? 'b' : 'c', LEN)));

		memset(payload, 'a', sent);
		aim(monitor, SYS_ioctl, FFX_COPY_INATOMIC, payload, start);
		ASSERT_EQ(0, ffx_run(&fx));
		EXPECT_TRUE(saw(monitor, memset(want, before || traced ? 'a' : 'c', start)));
	}
	EXPECT_EQ(0, ff_stat("monitor_failures"));

	/* The end of the payload was not kept. That fails the read, and not the call. */
	aim(monitor, SYS_ioctl, FFX_COPY_INATOMIC, payload + sent - start, start);
	ASSERT_EQ(0, ffx_run(&fx));
	EXPECT_EQ(variant->moment == BEFORE ? start : 0, monitor->script->steps[0].got);
	EXPECT_EQ(variant->moment != BEFORE, ff_stat("monitor_failures"));
	EXPECT_EQ(0, ff_stat("refused"));
}

TEST_HARNESS_MAIN
