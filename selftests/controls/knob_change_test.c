// SPDX-License-Identifier: GPL-2.0
/* A change to a knob applies to every call but one that has looked up its settings already. */
#include "lib/controls.h"
#include "lib/harness.h"
#include "lib/memory.h"

FIXTURE(change) {
	struct ffx fx;
	char *buf;
};

FIXTURE_VARIANT(change) {
	const char *params;
	const char *knob;
	const char *value;
	/* Whether a call under @params is protected. After the change it is the opposite. */
	bool protected;
};

FIXTURE_VARIANT_ADD(change, enforce_to_off) { "", "mode", "off", true };
FIXTURE_VARIANT_ADD(change, enforce_to_detect) { "", "mode", "detect", true };
FIXTURE_VARIANT_ADD(change, off_to_enforce) { "mode=off", "mode", "enforce", false };
FIXTURE_VARIANT_ADD(change, detect_to_enforce) { "mode=detect", "mode", "enforce", false };
FIXTURE_VARIANT_ADD(change, exempted) { "", "exempt_syscalls", FF_NR(ioctl), true };
FIXTURE_VARIANT_ADD(change, unexempted) { "exempt_syscalls=" FF_NR(ioctl), "exempt_syscalls", "", false };

FIXTURE_SETUP(change)
{
	ASSERT_EQ(0, ffx_open(&self->fx, 0));
	ASSERT_EQ(0, ff_reload(variant->params));
	self->buf = ff_map(FF_BUF_SIZE);
}

FF_UNLOADING_TEARDOWN(change);

/* Runs the script, which has one pause, and writes a knob during that. */
static int run_and_set(struct ffx *fx, const char *knob, const char *value)
{
	int err;

	ffx_start(fx);
	err = ffx_await(fx) ?: ff_set(knob, value);
	return ffx_go(fx) ?: ffx_finish(fx) ?: err;
}

TEST_F(change, before_the_first_fetch)
{
	struct ffx_step *second;

	ffx_pause(&self->fx);
	second = ffx_add_race(&self->fx, self->buf);

	ASSERT_EQ(0, run_and_set(&self->fx, variant->knob, variant->value));
	EXPECT_EQ(!variant->protected, ffx_replayed(&self->fx, second));
}

TEST_F(change, before_the_next_fetch)
{
	struct ffx_step *second;

	ffx_settle_and_pause(&self->fx);
	second = ffx_add_race(&self->fx, self->buf);

	ASSERT_EQ(0, run_and_set(&self->fx, variant->knob, variant->value));
	EXPECT_EQ(variant->protected, ffx_replayed(&self->fx, second));
	ASSERT_EQ(0, run_and_set(&self->fx, variant->knob, variant->value));
	EXPECT_EQ(!variant->protected, ffx_replayed(&self->fx, second));
}

TEST_F(change, between_fetches)
{
	struct ffx_step *second;

	ffx_fill(&self->fx, self->buf, 'a', 8);
	ffx_add(&self->fx, FFX_COPY, self->buf, 8);
	ffx_settle_and_pause(&self->fx);
	ffx_fill(&self->fx, self->buf, 'b', 8);
	second = ffx_add(&self->fx, FFX_COPY, self->buf, 8);

	ASSERT_EQ(0, run_and_set(&self->fx, variant->knob, variant->value));
	EXPECT_EQ(variant->protected, ffx_replayed(&self->fx, second));
}

FF_FIXTURE(limits);

TEST_F(limits, max_bytes)
{
	struct ffx_step *scatter;

	ffx_settle_and_pause(&self->fx);
	scatter = ffx_too_many(&self->fx);

	ASSERT_EQ(0, run_and_set(&self->fx, "max_bytes", "256K"));
	EXPECT_EQ(TOO_MANY, scatter->ret);
	ASSERT_EQ(0, run_and_set(&self->fx, "max_bytes", "64M"));
	EXPECT_GT(TOO_MANY, scatter->ret);
}

TEST_F(limits, tree_threshold)
{
	ff_freeze_bystanders();
	ASSERT_EQ(0, ff_set("tree_threshold", "1000"));
	ffx_settle_and_pause(&self->fx);
	ffx_scatter(&self->fx, self->buf, 1, 100, 4);

	ASSERT_EQ(0, run_and_set(&self->fx, "tree_threshold", "50"));
	EXPECT_EQ(0, ff_stat("tree_conversions"));
	ASSERT_EQ(0, run_and_set(&self->fx, "tree_threshold", "1000"));
	EXPECT_EQ(1, ff_stat("tree_conversions"));
}

TEST_F(limits, buffer_size)
{
	struct ffx_step *second;

	memset(self->buf, 'a', FF_BUF_SIZE);
	ffx_add(&self->fx, FFX_COPY, self->buf, FF_BUF_SIZE / 2);
	ffx_pause(&self->fx);
	ffx_add(&self->fx, FFX_COPY, self->buf, FF_BUF_SIZE);
	ffx_fill(&self->fx, self->buf, 'b', FF_PAGE);
	second = ffx_add(&self->fx, FFX_COPY, self->buf, FF_PAGE);

	ASSERT_EQ(0, run_and_set(&self->fx, "buffer_size", "1K"));
	EXPECT_TRUE(ffx_saw(&self->fx, second, 'a'));
}

TEST_HARNESS_MAIN
