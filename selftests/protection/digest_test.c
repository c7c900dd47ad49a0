// SPDX-License-Identifier: GPL-2.0
/*
 * Past the copy budget, bytes are held as digests. A second fetch of bytes that
 * changed gives their first value or fails, and any other fetch succeeds.
 */
#include "lib/harness.h"
#include "lib/memory.h"

#define LEN		64
#define COPY_BUDGET	(MIN_MAX_BYTES / 4)
/* More pages than are kept to be replayed. */
#define FLUSH_PAGES	16

/* Each fetches all LEN bytes of a text, or of zeros; the get_user() family the first 8. */
static const enum ffx_op ops[] = {
	FFX_COPY, FFX_COPY_NOCHECK, FFX_COPY_INATOMIC, FFX_GET, FFX_GET_NOCHECK, FFX_GET_UNSAFE,
	FFX_STRNCPY, FFX_STRNLEN, FFX_CHECK_ZEROED, FFX_COPY_STRUCT, FFX_ITER, FFX_CSUM,
	FFX_NONTEMPORAL, FFX_FLUSHCACHE, FFX_IOVEC, FFX_PAYLOAD,
};

enum outcome { FAILED, OLD, NEW, GARBLED };

static bool is_string(enum ffx_op op)
{
	return op == FFX_STRNCPY || op == FFX_STRNLEN;
}

static struct ffx_step *add_read(struct ffx *fx, enum ffx_op op, const char *addr)
{
	return ffx_add(fx, op, addr, op >= FFX_GET && op <= FFX_GET_UNSAFE ? 8 : LEN);
}

/* Starts a script in which all that follows is past the copy budget. */
static void begin(struct __test_metadata *_metadata, struct ffx *fx)
{
	if (ff_loaded())
		ASSERT_EQ(0, ff_set_num("max_bytes", MIN_MAX_BYTES));
	ffx_reset(fx);
	ffx_ballast(fx, COPY_BUDGET + FF_PAGE);
}

/* Appends reads that leave the module nothing of earlier pages but their digests. */
static void add_flush(struct ffx *fx)
{
	static const char *pages;

	if (!pages)
		pages = ff_map(FLUSH_PAGES * FF_PAGE);
	for (int i = 0; i < 2; i++)
		ffx_add(fx, FFX_CHECK_ZEROED, pages, FLUSH_PAGES * FF_PAGE);
}

/* What @step would return on @bytes, for the primitives whose result is all that they tell. */
static long result_on(const struct ffx_step *step, const char *bytes)
{
	return step->op == FFX_STRNLEN ? strnlen(bytes, LEN) + 1 : ff_all(bytes, 0, LEN);
}

static enum outcome outcome_of(const struct ffx *fx, const struct ffx_step *step,
			       const char *old, const char *new)
{
	if (step->op == FFX_STRNLEN || step->op == FFX_CHECK_ZEROED) {
		if (step->ret == (step->op == FFX_STRNLEN ? 0 : -EFAULT))
			return FAILED;
		return step->ret == result_on(step, old) ? OLD :
		       step->ret == result_on(step, new) ? NEW : GARBLED;
	}
	if (!step->got)
		return FAILED;
	if (!memcmp(ffx_data(fx, step), old, step->got))
		return step->got == step->len || is_string(step->op) ? OLD : FAILED;
	return memcmp(ffx_data(fx, step), new, step->got) ? GARBLED : NEW;
}

struct race {
	enum ffx_op first, second;
	char *addr;
	char old[LEN], new[LEN];
	bool flush;
};

static enum outcome run_race(struct __test_metadata *_metadata, struct ffx *fx,
			     const struct race *race)
{
	struct ffx_step *first, *second;

	memcpy(race->addr, race->old, LEN);
	begin(_metadata, fx);
	first = add_read(fx, race->first, race->addr);
	if (race->flush)
		add_flush(fx);
	ffx_poke(fx, race->addr, race->new, LEN);
	second = add_read(fx, race->second, race->addr);
	if (second->op != FFX_STRNLEN && second->op != FFX_CHECK_ZEROED)
		memset(ffx_data(fx, second), 0xa5, second->len);
	ASSERT_EQ(0, ffx_run(fx));
	ASSERT_EQ(OLD, outcome_of(fx, first, race->old, race->new));

	/* A driver that ignores the error must not find the new bytes in its buffer. */
	if (ff_loaded() && race->second != FFX_STRNLEN && race->second != FFX_CHECK_ZEROED &&
	    race->new[0] && race->new[0] != race->old[0])
		EXPECT_NE(race->new[0], (char)*ffx_data(fx, second));
	return outcome_of(fx, second, race->old, race->new);
}

static void expect_race(struct __test_metadata *_metadata, struct ffx *fx, const struct race *race)
{
	enum outcome outcome = run_race(_metadata, fx, race);

	EXPECT_TRUE(ff_loaded() ? outcome == FAILED || outcome == OLD : outcome == NEW)
		TH_LOG("%s after %s: outcome %d", ffx_op_name(race->second),
		       ffx_op_name(race->first), outcome);
}

/* Every primitive fetches the first byte, and can tell when that becomes or ceases to be 0. */
static void race_between(struct race *race, enum ffx_op first, enum ffx_op second)
{
	bool text = is_string(first) || is_string(second);

	race->first = first;
	race->second = second;
	memset(race->old, 0, LEN);
	memset(race->new, 0, LEN);
	if (text)
		race->old[0] = 'a';
	if (!text || (second != FFX_STRNLEN && second != FFX_CHECK_ZEROED))
		race->new[0] = 'b';
}

static void expect_refusals(struct __test_metadata *_metadata)
{
	if (!ff_loaded())
		return;
	EXPECT_LT(0, ff_stat("digests"));
	EXPECT_LT(0, ff_stat("changed"));
	EXPECT_LT(0, ff_stat("refused"));
}

FF_CONTROLLED_FIXTURE(digest);

/* The bytes lie across a page boundary, so across two digests. */
TEST_F(digest, each_primitive_after_each)
{
	struct race race = { .addr = self->buf + FF_PAGE - 16, .flush = true };

	for (int i = 0; i < ARRAY_SIZE(ops); i++) {
		for (int j = 0; j < ARRAY_SIZE(ops); j++) {
			race_between(&race, ops[i], ops[j]);
			expect_race(_metadata, &self->fx, &race);
		}
	}
	expect_refusals(_metadata);
}

TEST_F(digest, each_primitive_at_once)
{
	struct race race = { .addr = self->buf + 128 };

	for (int i = 0; i < ARRAY_SIZE(ops); i++) {
		race_between(&race, ops[i], ops[i]);
		expect_race(_metadata, &self->fx, &race);
	}
}

TEST_F(digest, each_primitive_succeeds_if_nothing_changed)
{
	struct race race = { .addr = self->buf + FF_PAGE - 16, .flush = true };

	for (int i = 0; i < ARRAY_SIZE(ops); i++) {
		race_between(&race, FFX_COPY, ops[i]);
		memcpy(race.new, race.old, LEN);
		EXPECT_EQ(OLD, run_race(_metadata, &self->fx, &race))
			TH_LOG("%s", ffx_op_name(ops[i]));
	}
	if (variant->loaded)
		EXPECT_EQ(0, ff_stat("changed"));
}

/* One bit in each byte, then changes that a sum or an exclusive or would miss. */
TEST_F(digest, no_change_is_too_subtle)
{
	struct race race = { FFX_COPY, FFX_COPY, self->buf + FF_PAGE - 27, .flush = true };

	memcpy(race.old, pattern_map(FF_PAGE), LEN);
	for (int i = 0; i < LEN; i++) {
		memcpy(race.new, race.old, LEN);
		race.new[i] ^= 1 << i % 7;
		expect_race(_metadata, &self->fx, &race);
	}

	race.addr = self->buf;
	for (int other = 8; other < LEN; other += 8) {
		memcpy(race.new, race.old, LEN);
		memcpy(race.new, race.old + other, 8);
		memcpy(race.new + other, race.old, 8);
		expect_race(_metadata, &self->fx, &race);

		memcpy(race.new, race.old, LEN);
		race.new[7] ^= 0x80;
		race.new[other + 7] ^= 0x80;
		expect_race(_metadata, &self->fx, &race);
	}
	expect_refusals(_metadata);
}

/* If a digest were made anew from memory as it grows, it would take the change in. */
TEST_F(digest, growing_does_not_bless_a_change)
{
	static const int neighbours[] = { -LEN, LEN, -8 * LEN, 8 * LEN };
	char *field = self->buf + FF_PAGE / 2;
	struct ffx *fx = &self->fx;

	/* Unless writes are heard of, the change might be the call's own output to a neighbour. */
	if (variant->loaded)
		ASSERT_EQ(0, ff_set("report", "all"));
	for (int i = 0; i < ARRAY_SIZE(neighbours); i++) {
		struct ffx_step *second;

		memset(self->buf, 'a', FF_PAGE);
		begin(_metadata, fx);
		ffx_add(fx, FFX_COPY, field, LEN);
		add_flush(fx);
		ffx_fill(fx, field, 'b', LEN);
		ffx_add(fx, FFX_COPY, field + neighbours[i], LEN);
		add_flush(fx);
		second = ffx_add(fx, FFX_COPY, field, LEN);
		ASSERT_EQ(0, ffx_run(fx));
		EXPECT_TRUE(variant->loaded ? !second->got || ffx_saw(fx, second, 'a') :
					      ffx_saw(fx, second, 'b'));
	}
	expect_refusals(_metadata);
}

/* A copy would not have looked at the output, since the call does not fetch that again. */
TEST_F(digest, own_output_elsewhere_in_the_page_is_no_change)
{
	struct ffx *fx = &self->fx;

	for (int flush = 0; flush < 2; flush++) {
		struct ffx_step *second;

		memset(self->buf, 'a', FF_PAGE);
		begin(_metadata, fx);
		ffx_add(fx, FFX_COPY, self->buf, 2 * LEN);
		if (flush)
			add_flush(fx);
		ffx_own_output(fx, self->buf + LEN, 'b', FFX_BY_COPY);
		second = ffx_add(fx, FFX_COPY, self->buf, LEN);
		ASSERT_EQ(0, ffx_run(fx));
		EXPECT_EQ(!flush || !variant->loaded, ffx_saw(fx, second, 'a'));
	}
	if (variant->loaded)
		EXPECT_EQ(0, ff_stat("changed"));
}

/* A payload copy reads afresh over an extent, but must not turn a digest into one. */
TEST_F(digest, bulk_payload_goes_out_as_checked_or_not_at_all)
{
	const size_t at = FF_PAGE + 100;
	struct ffx *fx = &self->fx;
	struct ffx_step *payload;

	memset(self->buf, 'a', FF_BUF_SIZE);
	begin(_metadata, fx);
	ffx_add(fx, FFX_COPY, self->buf + at, LEN);
	add_flush(fx);
	ffx_add(fx, FFX_PAYLOAD, self->buf, 4 * FF_PAGE);
	add_flush(fx);
	ffx_fill(fx, self->buf + at, 'b', LEN);
	payload = ffx_add(fx, FFX_PAYLOAD, self->buf, 4 * FF_PAGE);
	ASSERT_EQ(0, ffx_run(fx));
	EXPECT_EQ(!variant->loaded, !!memchr(ffx_data(fx, payload), 'b', payload->len));
	expect_refusals(_metadata);
}

/* Records with a field for input and one for output: only the first was fetched. */
TEST_F(digest, bytes_between_the_fetched_ones_may_change)
{
	struct ffx_step *inputs, *outputs;
	const size_t count = 4096 / 32;
	struct ffx *fx = &self->fx;

	memset(self->buf, 'a', FF_PAGE);
	begin(_metadata, fx);
	ffx_scatter(fx, self->buf, 13, count, 32);
	add_flush(fx);
	for (int i = 0; i < count; i++)
		ffx_fill(fx, self->buf + 32 * i + 13, 'b', 19);
	inputs = ffx_scatter(fx, self->buf, 13, count, 32);
	outputs = ffx_scatter(fx, self->buf + 13, 19, count, 32);
	ASSERT_EQ(0, ffx_run(fx));
	EXPECT_TRUE(ffx_saw(fx, inputs, 'a'));
	EXPECT_TRUE(ffx_saw(fx, outputs, 'b'));
}

/* Otherwise a caller could try one change after another against the same digest. */
TEST_F(digest, mismatch_refuses_the_rest_of_the_call)
{
	struct ffx_step *restored, *unread;
	struct ffx *fx = &self->fx;

	begin(_metadata, fx);
	ffx_add(fx, FFX_COPY, self->buf, LEN);
	add_flush(fx);
	ffx_fill(fx, self->buf, 'b', LEN);
	ffx_add(fx, FFX_COPY, self->buf, LEN);
	ffx_fill(fx, self->buf, 0, LEN);
	restored = ffx_add(fx, FFX_COPY, self->buf, LEN);
	unread = ffx_add(fx, FFX_COPY, self->buf + 2 * FF_PAGE, LEN);
	ASSERT_EQ(0, ffx_run(fx));
	EXPECT_EQ(variant->loaded ? 0 : LEN, restored->got);
	EXPECT_EQ(variant->loaded ? 0 : LEN, unread->got);
	expect_refusals(_metadata);
}

/* What was verified must be what is delivered, though the word flips in between. */
TEST_F(digest, free_running_racer)
{
	double deadline = ff_now() + FF_PATIENCE;
	struct ffx_step *first, *second;
	int same = 0, failed = 0, changed = 0;
	struct ffx *fx = &self->fx;
	struct ff_flipper flipper;

	begin(_metadata, fx);
	first = ffx_add(fx, FFX_COPY, self->buf, FF_PAGE);
	add_flush(fx);
	second = ffx_add(fx, FFX_COPY, self->buf, FF_PAGE);
	ff_flipper_start(&flipper, self->buf + FF_PAGE / 2, 8, 0, ~0ULL);
	while ((same < 100 || failed + changed < 100) && ff_now() < deadline) {
		ASSERT_EQ(0, ffx_run(fx));
		ASSERT_EQ(FF_PAGE, first->got);
		if (memcmp(ffx_data(fx, first), ffx_data(fx, second), second->got))
			changed++;
		else if (second->got < FF_PAGE)
			failed++;
		else
			same++;
	}
	ff_flipper_stop(&flipper);
	TH_LOG("second reads: %d the same, %d failed, %d changed", same, failed, changed);
	EXPECT_LT(0, same);
	EXPECT_EQ(!variant->loaded, changed > 0);
	expect_refusals(_metadata);
}

TEST_HARNESS_MAIN
