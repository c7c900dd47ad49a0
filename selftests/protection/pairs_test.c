// SPDX-License-Identifier: GPL-2.0
/*
 * Every read primitive first, against every read primitive second, with the
 * memory rewritten in between. The second read must behave as if it ran on
 * the old bytes where the first has been, and on the new bytes elsewhere.
 */
#include <sys/param.h>

#include "lib/harness.h"

/* Offsets count from a page boundary. The page at HOLE is inaccessible. */
#define HOLE	((long)FF_PAGE)
#define WINDOW	128

struct reader {
	enum ffx_op op;
	size_t width;	/* 0 if it reads any length */
};

static const struct reader readers[] = {
	{ FFX_COPY }, { FFX_COPY_NOCHECK }, { FFX_COPY_INATOMIC },
	{ FFX_GET, 1 }, { FFX_GET, 2 }, { FFX_GET, 4 }, { FFX_GET, 8 },
	{ FFX_GET_NOCHECK, 1 }, { FFX_GET_NOCHECK, 2 }, { FFX_GET_NOCHECK, 4 }, { FFX_GET_NOCHECK, 8 },
	{ FFX_GET_UNSAFE, 1 }, { FFX_GET_UNSAFE, 2 }, { FFX_GET_UNSAFE, 4 }, { FFX_GET_UNSAFE, 8 },
	{ FFX_STRNCPY }, { FFX_STRNLEN }, { FFX_CHECK_ZEROED }, { FFX_COPY_STRUCT },
	{ FFX_ITER }, { FFX_CSUM }, { FFX_NONTEMPORAL }, { FFX_FLUSHCACHE },
	{ FFX_IOVEC }, { FFX_PAYLOAD },
};

/* Two ranges within the WINDOW bytes at @base. */
struct layout {
	const char *name;
	long base;
	struct {
		size_t offset, len;
	} range[2];
};

static const struct layout layouts[] = {
	{ "the same range",		64,		{ { 16, 32 }, { 16, 32 } } },
	{ "second inside first",	64,		{ { 16, 64 }, { 32, 16 } } },
	{ "first inside second",	64,		{ { 32, 16 }, { 16, 64 } } },
	{ "second one byte lower",	64,		{ { 17, 32 }, { 16, 32 } } },
	{ "second three bytes higher",	64,		{ { 16, 32 }, { 19, 32 } } },
	{ "adjacent ranges",		64,		{ { 16, 32 }, { 48, 32 } } },
	{ "across a page boundary",	-64,		{ { 48, 32 }, { 32, 64 } } },
	{ "words across a boundary",	-64,		{ { 63, 32 }, { 61, 32 } } },
	{ "first faults part-way",	HOLE - WINDOW,	{ { 112, 32 }, { 96, 32 } } },
	{ "second faults part-way",	HOLE - WINDOW,	{ { 96, 16 }, { 96, 48 } } },
	{ "words that fault",		HOLE - WINDOW,	{ { 124, 16 }, { 125, 16 } } },
};

enum pattern { ZEROS, LOWER, UPPER, SHORT_STRINGS, LONG_STRINGS, SMALL_WORDS, OTHER_WORDS };

/* Strings, iovecs and check_zeroed_user() each need their own kind of change. */
static const enum pattern changes[][2] = {
	{ LOWER, UPPER },
	{ LOWER, ZEROS },
	{ ZEROS, SMALL_WORDS },
	{ SMALL_WORDS, OTHER_WORDS },
	{ SHORT_STRINGS, LONG_STRINGS },
};

static uint8_t pattern_byte(enum pattern pattern, size_t i)
{
	switch (pattern) {
	case LOWER:
		return 'a' + i % 26;
	case UPPER:
		return 'A' + i % 23;
	case SHORT_STRINGS:
		return i % 8 == 5 ? 0 : 'a' + i % 26;
	case LONG_STRINGS:
		return i % 32 == 11 ? 0 : 'A' + i % 23;
	case SMALL_WORDS:
		return i % 8 < 2 ? 1 + i : 0;
	case OTHER_WORDS:
		return i % 8 < 1 ? 255 - i : 0;
	default:
		return 0;
	}
}

/* What a read gives on memory that holds still. */
struct outcome {
	long ret;
	size_t got;
	/* It has fetched at least and at most so many bytes from its start. */
	size_t min_held, max_held;
};

static struct outcome delivers(long ret, size_t got)
{
	return (struct outcome){ ret, got, got, got };
}

static struct outcome examines(long ret, size_t min_held, size_t max_held)
{
	return (struct outcome){ ret, 0, min_held, max_held };
}

static long iovec_total(const uint8_t *bytes, size_t len)
{
	long total = 0, seg_len;

	for (size_t i = 8; i < len; i += 16) {
		memcpy(&seg_len, bytes + i, sizeof(seg_len));
		total += seg_len;
	}
	return total;
}

static struct outcome predict(const struct ffx_step *step, const uint8_t *bytes, size_t readable)
{
	size_t len = step->len, n = MIN(len, readable), i;
	struct outcome fault = examines(-EFAULT, 0, n);

	switch (step->op) {
	case FFX_COPY:
	case FFX_COPY_NOCHECK:
	case FFX_COPY_INATOMIC:
	case FFX_PAYLOAD:
		return delivers(len - n, n);
	case FFX_NONTEMPORAL:
	case FFX_FLUSHCACHE:
		/* These may give up on the last word before a fault. */
		if (n < len && step->got < n && step->got + 8 > n)
			return (struct outcome){ step->got, step->got, step->got, n };
		return delivers(n, n);
	case FFX_ITER:
		return delivers(n, n);
	case FFX_STRNCPY:
		i = strnlen((const char *)bytes, n);
		return i < n ? delivers(i, i + 1) : n == len ? delivers(len, len) : fault;
	case FFX_STRNLEN:
		i = strnlen((const char *)bytes, n);
		if (i < n)
			return examines(i + 1, i + 1, i + 1);
		return n == len ? examines(len + 1, len, len) : examines(0, 0, n);
	case FFX_CHECK_ZEROED:
		for (i = 0; i < n; i++)
			if (bytes[i])
				return examines(0, i + 1, n);
		return n == len ? examines(1, len, len) : fault;
	case FFX_IOVEC:
		return n == len ? delivers(iovec_total(bytes, len), len) : fault;
	default:
		return n == len ? delivers(0, len) : fault;
	}
}

/* Whether @step gave what it would on a window that holds @window. */
static bool behaved_as_on(const struct ffx *fx, const struct ffx_step *step,
			  const uint8_t *window, size_t offset)
{
	struct outcome want = predict(step, window + offset, WINDOW - offset);
	long ret = step->ret;

	/* "Too long" is any value above the limit. */
	if (step->op == FFX_STRNLEN)
		ret = MIN(ret, (long)step->len + 1);
	return ret == want.ret && step->got == want.got &&
	       !memcmp(ffx_data(fx, step), window + offset, want.got);
}

/* import_iovec() validates what it reads, so it gets aligned, small words only. */
static bool suits(const struct reader *reader, size_t offset, const enum pattern *change)
{
	return reader->op != FFX_IOVEC || (offset % 8 == 0 && change[1] >= SMALL_WORDS);
}

enum verdict {
	WRONG,
	RIGHT,
	/* Right, in a case where replaying and not replaying give different results. */
	TELLING,
};

static enum verdict run_case(struct ffx *fx, char *boundary, bool loaded,
			     const struct reader *const pair[2], const struct layout *layout,
			     const uint8_t *old, const uint8_t *new)
{
	size_t first_at = layout->range[0].offset, second_at = layout->range[1].offset;
	char *window = boundary + layout->base;
	struct ffx_step *first, *second;
	uint8_t replayed[WINDOW];
	bool as_replayed = false, as_fresh;
	struct outcome held;

	memcpy(window, old, WINDOW);
	ffx_reset(fx);
	first = ffx_add(fx, pair[0]->op, window + first_at, pair[0]->width ?: layout->range[0].len);
	ffx_poke(fx, window, new, WINDOW);
	second = ffx_add(fx, pair[1]->op, window + second_at,
			 pair[1]->width ?: layout->range[1].len);
	if (ffx_run(fx) || !behaved_as_on(fx, first, old, first_at))
		return WRONG;

	held = predict(first, old + first_at, WINDOW - first_at);
	memcpy(replayed, new, WINDOW);
	for (size_t len = held.min_held; len <= held.max_held && !as_replayed; len++) {
		memcpy(replayed + first_at, old + first_at, len);
		as_replayed = behaved_as_on(fx, second, replayed, second_at);
	}
	as_fresh = behaved_as_on(fx, second, new, second_at);

	if (!(loaded ? as_replayed : as_fresh))
		return WRONG;
	return as_replayed == as_fresh ? RIGHT : TELLING;
}

static void describe(const struct ffx_step *step)
{
	ksft_print_msg("  %s of %llu bytes returned %lld and delivered %llu\n",
		       ffx_op_name(step->op), step->len, step->ret, step->got);
}

static uint8_t images[OTHER_WORDS + 1][WINDOW];

/* Returns how many cases ran, or 0 at the first failure. */
static unsigned int run_pair(struct ffx *fx, char *boundary, bool loaded,
			     const struct reader *const pair[2])
{
	unsigned int cases = 0, telling = 0;

	for (size_t l = 0; l < ARRAY_SIZE(layouts); l++) {
		for (size_t c = 0; c < ARRAY_SIZE(changes); c++) {
			const struct layout *layout = &layouts[l];
			enum verdict verdict;

			if (!suits(pair[0], layout->range[0].offset, changes[c]) ||
			    !suits(pair[1], layout->range[1].offset, changes[c]))
				continue;
			verdict = run_case(fx, boundary, loaded, pair, layout,
					   images[changes[c][0]], images[changes[c][1]]);
			if (verdict == WRONG) {
				ksft_print_msg("wrong result with %s, change %zu:\n",
					       layout->name, c);
				describe(&fx->script->steps[0]);
				describe(&fx->script->steps[2]);
				return 0;
			}
			telling += verdict == TELLING;
			cases++;
		}
	}
	if (telling)
		return cases;
	ksft_print_msg("no case shows whether %s replays after %s\n",
		       ffx_op_name(pair[1]->op), ffx_op_name(pair[0]->op));
	return 0;
}

FF_CONTROLLED_FIXTURE(pairs);

TEST_F_TIMEOUT(pairs, matrix, 240)
{
	char *boundary = self->buf + FF_PAGE;
	unsigned int cases = 0, failed_pairs = 0;

	ASSERT_EQ(0, mprotect(boundary + HOLE, FF_PAGE, PROT_NONE));
	for (size_t p = 0; p < ARRAY_SIZE(images); p++)
		for (size_t i = 0; i < WINDOW; i++)
			images[p][i] = pattern_byte(p, i);

	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(readers); j++) {
			const struct reader *const pair[] = { &readers[i], &readers[j] };
			unsigned int ran = run_pair(&self->fx, boundary, variant->loaded, pair);

			cases += ran;
			failed_pairs += !ran;
		}
	}
	TH_LOG("%zu pairs, %u cases", ARRAY_SIZE(readers) * ARRAY_SIZE(readers), cases);
	EXPECT_EQ(0, failed_pairs);
}

TEST_HARNESS_MAIN
