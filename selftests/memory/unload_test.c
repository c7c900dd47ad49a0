// SPDX-License-Identifier: GPL-2.0
/* The module can be unloaded, and its knobs turned, at any moment. */
#include <fcntl.h>
#include <sys/syscall.h>

#include "lib/controls.h"
#include "lib/harness.h"
#include "lib/memory.h"

FF_FIXTURE(live);

/* The calls go on only after an unload, so one that waited for them would hang, or time out. */
TEST_F_TIMEOUT(live, unload_is_prompt_under_blocked_calls, 280)
{
	struct cycles_result result = cycles_run(10);

	EXPECT_TRUE(result.quickest < 1.0);
	EXPECT_LE(result.leaked, CYCLES_MAX_LEAKED);
}

static const struct {
	const char *name;
	const char *values[3];
} knobs[] = {
	{ "tree_threshold",	{ "0", "2", "4096" } },
	{ "buffer_size",	{ "1024", "4096", "65536" } },
	{ "zero_copy",		{ "0", "1", "1" } },
	{ "pin_threshold",	{ "1", "4096", "1G" } },
	{ "pin_limit",		{ "0", "8K", "1G" } },
	{ "max_bytes",		{ "256K", "1M", "4G" } },
	{ "profile",		{ "off", "on", "off" } },
	{ "tracers",		{ "off", "on", "off" } },
	{ "exempt_syscalls",	{ "", FF_NR(getpid), FF_COMPAT ":16" } },
	{ "suppress",		{ "", "a/b", "a/b,c/d" } },
};

static int turn_knob(unsigned int *seed)
{
	int knob = rand_r(seed) % ARRAY_SIZE(knobs);

	return ff_set(knobs[knob].name, knobs[knob].values[rand_r(seed) % 3]);
}

static int switch_mode(unsigned int *seed)
{
	static const char *const modes[] = { "off", "detect", "enforce" };

	return ff_set("mode", modes[rand_r(seed) % ARRAY_SIZE(modes)]) ?: turn_knob(seed);
}

static int reload(unsigned int *seed)
{
	return ff_reload(NULL) ?: turn_knob(seed);
}

/* Races in a child for as long as it takes to @disturb it @times over. */
static struct racer_tally race_while(struct __test_metadata *_metadata,
				     int (*disturb)(unsigned int *seed), int times)
{
	unsigned int seed = 1;
	struct racer racer;
	int stop[2];
	pid_t child;
	char byte;

	racer_init(&racer, 256 * KIB);
	ASSERT_EQ(0, pipe2(stop, O_NONBLOCK));
	child = fork();
	ASSERT_LE(0, child);
	if (!child) {
		close(stop[1]);
		do
			racer_run(&racer, seed++, 10);
		while (read(stop[0], &byte, 1));
		_exit(0);
	}
	while (times--) {
		ASSERT_EQ(0, disturb(&seed));
		usleep(2000);
	}
	close(stop[1]);
	EXPECT_EQ(0, ff_wait(child));
	return racer_finish(&racer);
}

TEST_F_TIMEOUT(live, knob_changes_keep_the_promise, 120)
{
	struct racer_tally tally = race_while(_metadata, turn_knob, 300);

	EXPECT_LT(0, tally.replayed);
	EXPECT_EQ(0, tally.changed);
	EXPECT_EQ(0, tally.corrupt);
}

/* Calls that begin unprotected lose their races, but no call gets bytes from elsewhere. */
TEST_F_TIMEOUT(live, mode_changes_corrupt_nothing, 120)
{
	struct racer_tally tally = race_while(_metadata, switch_mode, 100);

	EXPECT_LT(0, tally.replayed);
	EXPECT_LT(0, tally.changed);
	EXPECT_EQ(0, tally.corrupt);
}

TEST_F_TIMEOUT(live, reloads_corrupt_nothing, 120)
{
	struct racer_tally tally = race_while(_metadata, reload, 10);

	EXPECT_LT(0, tally.replayed);
	EXPECT_LT(0, tally.changed);
	EXPECT_EQ(0, tally.corrupt);
}

TEST_F(live, call_keeps_the_knobs_it_has_looked_up)
{
	struct ffx_step *second;

	memset(self->buf, 'a', FF_BUF_SIZE);
	ffx_add(&self->fx, FFX_COPY, self->buf, 8);
	ffx_settle_and_pause(&self->fx);
	ffx_add(&self->fx, FFX_COPY, self->buf + FF_PAGE, 4 * FF_PAGE);
	ffx_fill(&self->fx, self->buf, 'b', 5 * FF_PAGE);
	second = ffx_add(&self->fx, FFX_COPY, self->buf + FF_PAGE, 4 * FF_PAGE);

	ffx_start(&self->fx);
	ASSERT_EQ(0, ffx_await(&self->fx));
	EXPECT_EQ(0, ff_set("buffer_size", "1024"));
	EXPECT_EQ(0, ff_set_num("exempt_syscalls", SYS_ioctl));
	EXPECT_EQ(0, ff_set("mode", "off"));
	ASSERT_EQ(0, ffx_go(&self->fx));
	ASSERT_EQ(0, ffx_finish(&self->fx));
	EXPECT_TRUE(ffx_saw(&self->fx, second, 'a'));
}

TEST_HARNESS_MAIN
