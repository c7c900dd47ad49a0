// SPDX-License-Identifier: GPL-2.0
/* A change that the call made itself is told from a race, and is replayed over all the same. */
#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>

#include "lib/controls.h"
#include "lib/harness.h"

FIXTURE(own) {
	struct ffx fx;
	struct ffx tracer;
	char *buf;
};

FIXTURE_VARIANT(own) {
	const char *knobs;
	bool enforce;
	bool traced;
};

FIXTURE_VARIANT_ADD(own, detect) { "mode=detect" };
FIXTURE_VARIANT_ADD(own, trial) { "mode=detect report=changed" };
FIXTURE_VARIANT_ADD(own, report_all) { "report=all", true };
FIXTURE_VARIANT_ADD(own, tracers) { "tracers=on", true, true };

FIXTURE_SETUP(own)
{
	ff_freeze_bystanders();
	ASSERT_EQ(0, ffx_open(&self->fx, 0));
	if (variant->traced) {
		struct ffx_attach attach = { FFX_AT_SYS_EXIT };

		ASSERT_EQ(0, ffx_open(&self->tracer, 0));
		ASSERT_EQ(0, ioctl(self->tracer.fd, FFX_IOC_MONITOR, &attach));
	}
	ASSERT_EQ(0, ff_reload(variant->knobs));
	self->buf = ff_map(FF_PAGE);
}

FF_UNLOADING_TEARDOWN(own);

/* More rounds than report=changed watches of a call that has raised no alarm. */
static void use_up_samples(struct ffx *fx)
{
	for (int i = 0; i < 32; i++)
		ffx_shape_calm(fx, FFX_SHAPE_FIB);
}

TEST_F(own, through_every_accessor)
{
	use_up_samples(&self->fx);
	for (int writer = 0; writer < FFX_NR_WRITERS; writer++) {
		int written = writer == FFX_BY_CLEAR ? 0 : 'b';
		struct ffx_step *output, *second;

		memset(self->buf, 'a', 32);
		ffx_reset(&self->fx);
		ffx_add(&self->fx, FFX_COPY, self->buf, 32);
		output = ffx_own_output(&self->fx, self->buf + 8, 'b', writer);
		second = ffx_add(&self->fx, FFX_GET, self->buf + 8, 8);
		ASSERT_EQ(0, ffx_run(&self->fx));

		EXPECT_EQ(0, output->ret);
		EXPECT_TRUE(ff_all(self->buf, 'a', 8) && ff_all(self->buf + 16, 'a', 16));
		EXPECT_TRUE(ff_all(self->buf + 8, written, 8));
		EXPECT_TRUE(ffx_saw(&self->fx, second, variant->enforce ? 'a' : written));
		EXPECT_EQ(writer + 1, ff_stat("read_backs"));
	}
	EXPECT_EQ(0, ff_stat("changed"));
}

TEST_F(own, a_race_beside_an_output_is_a_race)
{
	ffx_add(&self->fx, FFX_COPY, self->buf, 32);
	ffx_own_output(&self->fx, self->buf, 'b', FFX_BY_PUT);
	ffx_pause(&self->fx);
	ffx_add(&self->fx, FFX_COPY, self->buf, 32);
	ffx_start(&self->fx);
	ASSERT_EQ(0, ffx_await(&self->fx));
	self->buf[8] = 'c';
	ASSERT_EQ(0, ffx_go(&self->fx));
	ASSERT_EQ(0, ffx_finish(&self->fx));

	EXPECT_EQ(1, ff_stat("changed"));
	EXPECT_EQ(0, ff_stat("read_backs"));
}

TEST_F(own, an_earlier_output_excuses_nothing)
{
	ffx_add(&self->fx, FFX_COPY, self->buf, 8);
	ffx_own_output(&self->fx, self->buf, 'b', FFX_BY_COPY);
	ASSERT_EQ(0, ffx_run(&self->fx));

	/* Neither that of the last call, nor one before the first fetch. */
	ffx_reset(&self->fx);
	ffx_add(&self->fx, FFX_COPY, self->buf + 64, 8);
	ffx_own_output(&self->fx, self->buf, 'c', FFX_BY_COPY);
	ffx_add_race(&self->fx, self->buf);
	ASSERT_EQ(0, ffx_run(&self->fx));
	EXPECT_EQ(1, ff_stat("changed"));
	EXPECT_EQ(0, ff_stat("read_backs"));
}

TEST_F(own, a_write_that_faults_still_does)
{
	struct ffx_step *outputs[FFX_NR_WRITERS];

	ASSERT_EQ(0, mprotect(self->buf, FF_PAGE, PROT_READ));
	ffx_add(&self->fx, FFX_COPY, self->buf, 8);
	for (int writer = 0; writer < FFX_NR_WRITERS; writer++)
		outputs[writer] = ffx_own_output(&self->fx, self->buf, 'b', writer);
	ASSERT_EQ(0, ffx_run(&self->fx));
	for (int writer = 0; writer < FFX_NR_WRITERS; writer++)
		EXPECT_TRUE(outputs[writer]->ret == 8 || outputs[writer]->ret == -EFAULT);
}

/* Each revents lies within what was fetched, and apart from the last. */
TEST_F(own, thousands_of_outputs_leave_nothing_behind)
{
	static struct pollfd fds[1000];
	int fd = open("/dev/null", O_RDONLY);
	long long held = ff_stat("bytes_held");

	for (int i = 0; i < ARRAY_SIZE(fds); i++)
		fds[i] = (struct pollfd){ fd, POLLIN };
	ASSERT_EQ(ARRAY_SIZE(fds), poll(fds, ARRAY_SIZE(fds), 0));
	for (int i = 0; i < ARRAY_SIZE(fds); i++)
		ASSERT_EQ(POLLIN, fds[i].revents);
	EXPECT_EQ(held, ff_stat("bytes_held"));
}

FF_FIXTURE(told);

TEST_F(told, in_the_log_and_the_table)
{
	int mark = ff_log_mark();
	char *log;

	ASSERT_EQ(0, ff_reload("mode=detect report=changed"));
	for (int race = 0; race < 2; race++) {
		ffx_reset(&self->fx);
		ffx_add(&self->fx, FFX_COPY, self->buf, 8);
		if (race)
			ffx_fill(&self->fx, self->buf, 'c', 8);
		else
			ffx_own_output(&self->fx, self->buf, 'b', FFX_BY_COPY);
		ffx_add(&self->fx, FFX_COPY, self->buf, 8);
		ASSERT_EQ(0, ffx_run(&self->fx));
	}
	log = ff_log_since(mark);
	/* The two have the same sites, and the first does not hide the second. */
	EXPECT_EQ(1, ff_count(log, "\nThis is a read-back: "));
	EXPECT_EQ(1, ff_count(log, "\nThis is a race: "));
	EXPECT_TRUE(ff_matches(ff_debug_file("pairs"), "^2\t2\t0\t" FF_CALL(ioctl) "\tffx_"));
	EXPECT_TRUE(ff_matches(ff_debug_file("read_backs"), "^1\t1\t0\t" FF_CALL(ioctl) "\tffx_"));
}

TEST_F(told, plain_enforcement_counts_both_alike)
{
	long long changed = ff_baseline("changed");

	ffx_add(&self->fx, FFX_COPY, self->buf, 8);
	ffx_own_output(&self->fx, self->buf, 'b', FFX_BY_COPY);
	ffx_add(&self->fx, FFX_COPY, self->buf, 8);
	ASSERT_EQ(0, ffx_run(&self->fx));
	EXPECT_EQ(changed + 1, ff_stat("changed"));
	EXPECT_EQ(0, ff_stat("read_backs"));
}

TEST_HARNESS_MAIN
