// SPDX-License-Identifier: GPL-2.0
/* The cache's memory is bounded, charged and given back; running out never fails open. */
#include <limits.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "lib/harness.h"
#include "lib/memory.h"

#define MAX_BYTES MIN_MAX_BYTES

FF_FIXTURE(max_bytes);

TEST_F(max_bytes, copies_give_way_to_digests)
{
	const size_t size = 4 * MAX_BYTES;
	char *buf = memset(ff_map(size), 'a', size);
	struct ffx_step *first, *early, *late;
	long long floor;
	struct ffx fx;

	ASSERT_EQ(0, ff_set_num("max_bytes", MAX_BYTES));
	ASSERT_EQ(0, ffx_open(&fx, 2 * size));
	first = ffx_scatter(&fx, buf, FF_PAGE, size / FF_PAGE, FF_PAGE);
	ffx_pause(&fx);
	early = ffx_add(&fx, FFX_COPY, buf, MAX_BYTES / 8);
	late = ffx_add(&fx, FFX_COPY, buf + MAX_BYTES / 4, 8);

	floor = meter_floor();
	ffx_start(&fx);
	ASSERT_EQ(0, ffx_await(&fx));
	EXPECT_GE(floor + MAX_BYTES, ff_stat("bytes_held"));
	EXPECT_LT(0, ff_stat("extents"));
	EXPECT_EQ(0, ff_stat("refused"));
	memset(buf, 'b', size);
	ASSERT_EQ(0, ffx_go(&fx));
	ASSERT_EQ(0, ffx_finish(&fx));

	EXPECT_TRUE(ffx_saw(&fx, first, 'a'));
	EXPECT_TRUE(ffx_saw(&fx, early, 'a'));
	EXPECT_EQ(0, late->got);
	EXPECT_LT(0, ff_stat("refused"));
}

TEST_F(max_bytes, size_alone_never_fails_a_first_read)
{
	const size_t size = 16 * MAX_BYTES;
	const char *buf = pattern_map(size);
	struct ffx_step *first;
	struct ffx fx;

	ASSERT_EQ(0, ff_set_num("max_bytes", MAX_BYTES));
	ASSERT_EQ(0, ffx_open(&fx, size));
	first = ffx_add(&fx, FFX_COPY, buf, size);
	ASSERT_EQ(0, ffx_run(&fx));
	EXPECT_EQ(size, first->got);
	EXPECT_EQ(0, memcmp(ffx_data(&fx, first), buf, size));
}

TEST_F(max_bytes, digests_give_way_to_a_refusal_that_lasts_the_call)
{
	struct ffx_step *many, *held, *unread, *fault_in, *next_call;
	char *other = ff_map(FF_PAGE);
	long long floor;

	ASSERT_EQ(0, ff_set_num("max_bytes", MAX_BYTES));
	many = ffx_too_many(&self->fx);
	ffx_pause(&self->fx);
	held = ffx_add(&self->fx, FFX_COPY, (void *)many->addr, 1);
	unread = ffx_add(&self->fx, FFX_GET, other, 8);
	fault_in = ffx_add(&self->fx, FFX_FAULT_IN, other, 8);

	floor = meter_floor();
	ffx_start(&self->fx);
	ASSERT_EQ(0, ffx_await(&self->fx));
	EXPECT_GE(floor + MAX_BYTES, ff_stat("bytes_held"));
	ASSERT_EQ(0, ffx_go(&self->fx));
	ASSERT_EQ(0, ffx_finish(&self->fx));

	EXPECT_LT(0, many->ret);
	EXPECT_GT(TOO_MANY, many->ret);
	EXPECT_EQ(0, held->got);
	EXPECT_EQ(-EFAULT, unread->ret);
	EXPECT_EQ(8, fault_in->ret);
	EXPECT_LT(0, ff_stat("refused"));

	/* One thread makes both of these calls. */
	ffx_reset(&self->fx);
	ffx_too_many(&self->fx);
	ASSERT_EQ(0, ffx_run(&self->fx));
	ffx_reset(&self->fx);
	next_call = ffx_add(&self->fx, FFX_COPY, self->buf, 8);
	ASSERT_EQ(0, ffx_run(&self->fx));
	EXPECT_TRUE(ffx_saw(&self->fx, next_call, 0));
}

static int count_refusals_logged(int mark)
{
	char *log = ff_log_since(mark);
	int lines = 0;

	for (char *at = log; (at = strstr(at, "firstfetch: refused a fetch")); at++)
		lines++;
	free(log);
	return lines;
}

TEST_F(max_bytes, refusals_are_all_counted_and_some_logged)
{
	const int calls = 100;
	double deadline = ff_now() + FF_PATIENCE;
	int mark = ff_log_mark(), logged, rounds = 0;

	ffx_add(&self->fx, FFX_PAYLOAD, self->buf, FF_PAGE);
	ffx_add(&self->fx, FFX_GET, self->buf, 8);
	/* An earlier test may have used up the rate limit for a few seconds. */
	do {
		for (int i = 0; i < calls; i++)
			ASSERT_EQ(0, ffx_run(&self->fx));
		rounds++;
		logged = count_refusals_logged(mark);
	} while (!logged && ff_now() < deadline && !usleep(200000));

	EXPECT_EQ(rounds * calls, ff_stat("refused"));
	EXPECT_LT(0, logged);
	EXPECT_GT(calls / 2, logged);
}

/*
 * Buffered and FUSE writes copy with page faults disabled, and try again for
 * as long as the buffer can be faulted in. They must give up after a refusal,
 * whether it came before the write or within its copy.
 */
static void expect_write_gives_up(struct __test_metadata *_metadata, struct ffx *fx, char *buf,
				  enum sink_kind kind)
{
	const size_t len = 4 * FF_PAGE;
	char *payload = ff_map(len);
	struct ffx_step *many, *send;
	struct sink sink;
	size_t fit;

	ASSERT_EQ(0, ff_set_num("max_bytes", MAX_BYTES));
	sink_open(&sink, kind, payload, len);

	many = ffx_too_many(fx);
	send = ffx_write_fd(fx, sink.fd, payload, len);
	ASSERT_EQ(0, ffx_run(fx));
	fit = many->ret;
	ASSERT_GT(TOO_MANY, fit);
	EXPECT_EQ(-EFAULT, send->ret)
		TH_LOG("after a refusal");

	/* These bytes were read past the copy budget, and not as payload. Then they change. */
	ffx_reset(fx);
	ffx_ballast(fx, MAX_BYTES / 4);
	ffx_add(fx, FFX_COPY, payload, len);
	ffx_scatter(fx, buf, 1, FF_BUF_SIZE / FF_PAGE, FF_PAGE);
	ffx_fill(fx, payload, 'b', len);
	send = ffx_write_fd(fx, sink.fd, payload, len);
	ASSERT_EQ(0, ffx_run(fx));
	EXPECT_EQ(-EFAULT, send->ret)
		TH_LOG("over a digest");
	memset(payload, 0, len);

	/* This write takes the very last of the budget, or is the first to find none. */
	ffx_reset(fx);
	ffx_too_many(fx)->arg = fit;
	send = ffx_write_fd(fx, sink.fd, payload, len);
	ASSERT_EQ(0, ffx_run(fx));
	EXPECT_TRUE(send->ret == -EFAULT || send->ret > 0);
	EXPECT_EQ(send->ret < 0 ? 0 : send->ret, sink_close(&sink));
}

TEST_F(max_bytes, refused_buffered_write_does_not_spin)
{
	expect_write_gives_up(_metadata, &self->fx, self->buf, SINK_TMPFS);
}

TEST_F(max_bytes, refused_fuse_write_does_not_spin)
{
	expect_write_gives_up(_metadata, &self->fx, self->buf, SINK_FUSE);
}

#define NR_TASKS 16

/* Waits for a byte, makes a call with 1,024 ranges, and waits to be killed. */
static void idle_task(int go, char *buf, int file)
{
	static struct iovec iov[UIO_MAXIOV];
	char byte;

	for (int i = 0; i < UIO_MAXIOV; i++)
		iov[i] = (struct iovec){ buf + 4 * i, 2 };
	if (read(go, &byte, 1) == 1 && writev(file, iov, UIO_MAXIOV) == 2 * UIO_MAXIOV)
		pause();
	_exit(1);
}

FF_FIXTURE(idle);

TEST_F(idle, task_keeps_nothing_until_it_fetches_and_little_after)
{
	int go[2], file = memfd_create("idle", 0);
	pid_t tasks[NR_TASKS];
	long long floor;

	ASSERT_EQ(0, pipe(go));
	floor = meter_floor();
	for (int i = 0; i < NR_TASKS; i++) {
		/* From glibc 2.41, the child of fork() fetches a signal mask. */
		tasks[i] = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
		ASSERT_LE(0, tasks[i]);
		if (!tasks[i])
			idle_task(go[0], self->buf, file);
		ASSERT_EQ(0, ff_wait_blocked(tasks[i], SYS_read));
	}
	EXPECT_GE(floor, meter_floor());

	ASSERT_EQ(NR_TASKS, write(go[1], self->buf, NR_TASKS));
	for (int i = 0; i < NR_TASKS; i++)
		EXPECT_EQ(0, ff_wait_blocked(tasks[i], FF_SYS_PAUSE));
	EXPECT_LE(NR_TASKS, ff_stat("extents"));
	EXPECT_GE(floor + NR_TASKS * IDLE_BYTES, ff_stat("bytes_held"));

	for (int i = 0; i < NR_TASKS; i++) {
		kill(tasks[i], SIGKILL);
		ff_wait(tasks[i]);
	}
	EXPECT_GE(floor, meter_floor());
}

FF_CONTROLLED_FIXTURE(memcg);

TEST_F(memcg, is_charged_for_a_call_until_it_ends)
{
	const long long size = 8 * MIB, slack = MIB;
	const long long charge = variant->loaded ? size : 0;
	char *buf = ff_map(size);
	struct cgroup cgroup;
	struct ffx fx;
	pid_t child;

	ASSERT_EQ(0, ffx_open(&fx, size));
	ffx_add(&fx, FFX_COPY, buf, size);
	ffx_pause(&fx);
	cgroup_create(&cgroup);
	child = cgroup_fork(&cgroup);
	if (!child)
		_exit(ffx_run(&fx) || pause());

	ASSERT_EQ(0, ffx_await(&fx));
	EXPECT_LE(charge, cgroup_await_kernel(&cgroup, charge, LLONG_MAX));
	EXPECT_LE(charge, cgroup_get(&cgroup, "memory.current", NULL));
	/* Each of two CPUs charges 64 pages ahead. */
	EXPECT_GE(2 * charge + MAX(slack, 2 * 64 * (long long)FF_PAGE),
		  cgroup_get(&cgroup, "memory.current", NULL));

	ASSERT_EQ(0, ffx_go(&fx));
	EXPECT_EQ(0, ff_wait_blocked(child, FF_SYS_PAUSE));
	EXPECT_GE(slack, cgroup_await_kernel(&cgroup, 0, slack));
	kill(child, SIGKILL);
	ff_wait(child);
	cgroup_destroy(&cgroup);
}

/* Calls want up to four times the limit. The cache must do without, not have the task killed. */
TEST_F_TIMEOUT(memcg, at_its_limit_no_race_is_lost, 120)
{
	struct racer_tally tally;
	struct cgroup cgroup;
	struct racer racer;
	pid_t child;

	racer_init(&racer, 4 * MIB);
	cgroup_create(&cgroup);
	cgroup_set(&cgroup, "memory.max", MIB);
	child = cgroup_fork(&cgroup);
	if (!child) {
		racer_run(&racer, 1, 60);
		_exit(0);
	}
	EXPECT_EQ(0, ff_wait(child));
	tally = racer_finish(&racer);

	EXPECT_EQ(0, tally.corrupt);
	if (variant->loaded) {
		EXPECT_LT(0, ff_stat("digests"));
		EXPECT_LT(0, tally.replayed);
		EXPECT_LT(0, tally.failed);
		EXPECT_EQ(0, tally.changed);
	} else {
		EXPECT_LT(0, tally.changed);
	}
	cgroup_destroy(&cgroup);
}

TEST_HARNESS_MAIN
