// SPDX-License-Identifier: GPL-2.0
/* What each kind of read records: strings, short reads, and the fresh reads. */
#include "lib/harness.h"

/* The byte that a second fetch sees once 'a' has become 'b'. */
#define SECOND (variant->loaded ? 'a' : 'b')

static const enum ffx_op fresh_ops[] = { FFX_FRESH, FFX_FRESH_GET, FFX_NOFAULT, FFX_NMI, FFX_IRQ };
static const enum ffx_op string_ops[] = { FFX_STRNCPY, FFX_STRNLEN };

FF_CONTROLLED_FIXTURE(reads);

/* The stock routines read whole words, on both sides of an unaligned string. */
TEST_F(reads, string_holds_only_its_own_bytes)
{
	struct ffx *fx = &self->fx;

	for (size_t i = 0; i < ARRAY_SIZE(string_ops); i++) {
		for (size_t start = 8; start < 16; start++) {
			for (size_t len = 0; len < 300; len += len < 18 ? 1 : 47) {
				struct ffx_step *all;
				uint8_t want[320];

				memset(self->buf, 'a', sizeof(want));
				self->buf[start + len] = '\0';
				memset(want, 'b', sizeof(want));
				if (variant->loaded)
					memcpy(want + start, self->buf + start, len + 1);

				ffx_reset(fx);
				ffx_add(fx, string_ops[i], self->buf + start, FF_PAGE);
				ffx_fill(fx, self->buf, 'b', sizeof(want));
				all = ffx_add(fx, FFX_COPY, self->buf, sizeof(want));
				ASSERT_EQ(0, ffx_run(fx));
				ASSERT_EQ(0, memcmp(ffx_data(fx, all), want, sizeof(want)))
					TH_LOG("%s, %zu bytes at offset %zu",
					       ffx_op_name(string_ops[i]), len, start);
			}
		}
	}
}

TEST_F(reads, long_string_keeps_its_length)
{
	const size_t len = 3 * FF_PAGE + 17;
	struct ffx_step *length, *copy;
	struct ffx *fx = &self->fx;
	char *string = self->buf + 5;

	memset(string, 'a', len);
	ffx_add(fx, FFX_STRNLEN, string, 8 * FF_PAGE);
	ffx_fill(fx, string, 'b', len + 100);
	length = ffx_add(fx, FFX_STRNLEN, string, 8 * FF_PAGE);
	copy = ffx_add(fx, FFX_STRNCPY, string, 8 * FF_PAGE);
	ASSERT_EQ(0, ffx_run(fx));

	EXPECT_EQ(variant->loaded ? len : len + 100, copy->ret);
	EXPECT_EQ(copy->ret + 1, length->ret);
	EXPECT_TRUE(ff_all(ffx_data(fx, copy), SECOND, len));
}

/* A NUL that appears in held bytes does not end the string. */
TEST_F(reads, string_runs_on_past_held_bytes)
{
	struct ffx *fx = &self->fx;
	struct ffx_step *copy;

	memset(self->buf, 'a', 8);
	ffx_add(fx, FFX_COPY, self->buf, 8);
	ffx_poke(fx, self->buf, "bb\0bbbbbtail", 13);
	copy = ffx_add(fx, FFX_STRNCPY, self->buf, 64);
	ASSERT_EQ(0, ffx_run(fx));
	EXPECT_STREQ(variant->loaded ? "aaaaaaaatail" : "bb", (char *)ffx_data(fx, copy));
}

TEST_F(reads, string_may_end_at_a_hole)
{
	char *string = self->buf + FF_PAGE - 4;
	struct ffx_step *length, *copy;
	struct ffx *fx = &self->fx;

	ASSERT_EQ(0, munmap(self->buf + FF_PAGE, FF_PAGE));
	memcpy(string, "abc", 4);
	length = ffx_add(fx, FFX_STRNLEN, string, FF_PAGE);
	copy = ffx_add(fx, FFX_STRNCPY, string, FF_PAGE);
	ASSERT_EQ(0, ffx_run(fx));
	EXPECT_EQ(4, length->ret);
	EXPECT_EQ(3, copy->ret);
}

/* Touching the next page could block for ever, here on a userfaultfd. */
TEST_F(reads, string_leaves_the_next_page_alone)
{
	char *string = self->buf + FF_PAGE - 8;
	struct ffx_step *length, *copy;
	struct ffx *fx = &self->fx;
	struct ff_stall stall;

	ASSERT_EQ(0, ff_stall_init(&stall, self->buf + FF_PAGE, FF_PAGE));
	memcpy(string, "abc", 4);
	copy = ffx_add(fx, FFX_STRNCPY, string, FF_PAGE);
	length = ffx_add(fx, FFX_STRNLEN, string, FF_PAGE);
	ASSERT_EQ(0, ffx_run(fx));
	EXPECT_EQ(3, copy->ret);
	EXPECT_EQ(4, length->ret);
}

TEST_F(reads, zeroed_tail_of_a_struct_stays_zero)
{
	struct ffx_step *first, *second;
	struct ffx *fx = &self->fx;

	first = ffx_add(fx, FFX_COPY_STRUCT, self->buf, 64);
	ffx_fill(fx, self->buf + 40, 'b', 1);
	second = ffx_add(fx, FFX_COPY_STRUCT, self->buf, 64);
	first->arg = 16;
	second->arg = 16;
	ASSERT_EQ(0, ffx_run(fx));
	EXPECT_EQ(0, first->ret);
	EXPECT_EQ(variant->loaded ? 0 : -E2BIG, second->ret);
}

TEST_F(reads, long_reads_replay)
{
	static const enum ffx_op ops[] = {
		FFX_COPY, FFX_COPY_NOCHECK, FFX_ITER, FFX_CSUM, FFX_NONTEMPORAL, FFX_FLUSHCACHE,
	};
	const size_t len = 5 * FF_PAGE + 3;
	struct ffx *fx = &self->fx;
	char *buf = self->buf + 1;

	for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
		struct ffx_step *first, *second;

		memset(buf, 'a', len);
		ffx_reset(fx);
		first = ffx_add(fx, ops[i], buf, len);
		ffx_fill(fx, buf, 'b', len);
		second = ffx_add(fx, ops[i], buf, len);
		ASSERT_EQ(0, ffx_run(fx));
		EXPECT_TRUE(ffx_saw(fx, first, 'a') && ffx_saw(fx, second, SECOND))
			TH_LOG("%s returned %lld, then %lld",
			       ffx_op_name(ops[i]), first->ret, second->ret);
	}
}

TEST_F(reads, short_read_holds_only_its_prefix)
{
	char *hole = self->buf + FF_PAGE;
	struct ffx_step *first, *second;
	struct ffx *fx = &self->fx;

	memset(self->buf, 'a', 2 * FF_PAGE);
	ASSERT_EQ(0, mprotect(hole, FF_PAGE, PROT_NONE));
	first = ffx_add(fx, FFX_COPY, hole - 24, 64);
	ffx_pause(fx);
	second = ffx_add(fx, FFX_COPY, hole - 24, 64);
	memset(ffx_data(fx, first), 'x', 64);

	ffx_start(fx);
	ASSERT_EQ(0, ffx_await(fx));
	ASSERT_EQ(0, mprotect(hole, FF_PAGE, PROT_READ | PROT_WRITE));
	memset(self->buf, 'b', 2 * FF_PAGE);
	ASSERT_EQ(0, ffx_go(fx));
	ASSERT_EQ(0, ffx_finish(fx));

	EXPECT_EQ(40, first->ret);
	EXPECT_TRUE(ff_all(ffx_data(fx, first), 'a', 24));
	/* copy_from_user() zeroes what it could not read. */
	EXPECT_TRUE(ff_all(ffx_data(fx, first) + 24, 0, 40));
	EXPECT_EQ(0, second->ret);
	EXPECT_TRUE(ff_all(ffx_data(fx, second), SECOND, 24));
	EXPECT_TRUE(ff_all(ffx_data(fx, second) + 24, 'b', 40));
}

/* The pattern of every buffered write: try atomically, fault in, try again. */
TEST_F(reads, fault_is_not_remembered)
{
	struct ffx_step *attempt, *fault_in, *retry;
	struct ffx *fx = &self->fx;

	ASSERT_EQ(0, madvise(self->buf, FF_PAGE, MADV_DONTNEED));
	attempt = ffx_add(fx, FFX_COPY_INATOMIC, self->buf, FF_PAGE);
	fault_in = ffx_add(fx, FFX_FAULT_IN, self->buf, FF_PAGE);
	retry = ffx_add(fx, FFX_COPY_INATOMIC, self->buf, FF_PAGE);
	ASSERT_EQ(0, ffx_run(fx));
	EXPECT_EQ(0, attempt->got);
	EXPECT_EQ(0, fault_in->ret);
	EXPECT_TRUE(ffx_saw(fx, retry, 0));
}

TEST_F(reads, held_range_faults_once_unmapped)
{
	struct ffx_step *copy, *get;
	struct ffx *fx = &self->fx;

	ffx_add(fx, FFX_COPY, self->buf, 8);
	ffx_pause(fx);
	copy = ffx_add(fx, FFX_COPY, self->buf, 8);
	get = ffx_add(fx, FFX_GET, self->buf, 8);
	ffx_start(fx);
	ASSERT_EQ(0, ffx_await(fx));
	ASSERT_EQ(0, munmap(self->buf, FF_PAGE));
	ASSERT_EQ(0, ffx_go(fx));
	ASSERT_EQ(0, ffx_finish(fx));
	EXPECT_EQ(8, copy->ret);
	EXPECT_EQ(-EFAULT, get->ret);
}

/* Every primitive keeps its address check, wherever the hook sits. */
TEST_F(reads, address_outside_user_space_faults)
{
	const void *non_canonical = (void *)(1UL << 63);
	struct ffx *fx = &self->fx;

	for (enum ffx_op op = FFX_COPY; op <= FFX_PAYLOAD; op++) {
		struct ffx_step *step;

		ffx_reset(fx);
		step = ffx_add(fx, op, non_canonical, op == FFX_IOVEC ? 16 : 8);
		ASSERT_EQ(0, ffx_run(fx));
		EXPECT_EQ(0, step->got)
			TH_LOG("%s", ffx_op_name(op));
		if (op == FFX_STRNLEN || op == FFX_CHECK_ZEROED)
			EXPECT_EQ(op == FFX_STRNLEN ? 0 : -EFAULT, step->ret);
	}
}

/* The promise is per address: two mappings of one page are two arguments. */
TEST_F(reads, alias_is_another_address)
{
	char *one = mmap(NULL, FF_PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	char *two = mremap(one, 0, FF_PAGE, MREMAP_MAYMOVE);
	struct ffx_step *again, *alias;
	struct ffx *fx = &self->fx;

	ASSERT_NE(MAP_FAILED, two);
	memset(one, 'a', 8);
	ffx_add(fx, FFX_COPY, one, 8);
	ffx_fill(fx, two, 'b', 8);
	alias = ffx_add(fx, FFX_COPY, two, 8);
	again = ffx_add(fx, FFX_COPY, one, 8);
	ASSERT_EQ(0, ffx_run(fx));
	EXPECT_TRUE(ffx_saw(fx, alias, 'b'));
	EXPECT_TRUE(ffx_saw(fx, again, SECOND));
}

TEST_F(reads, fresh_read_ignores_held_bytes)
{
	struct ffx *fx = &self->fx;

	for (size_t i = 0; i < ARRAY_SIZE(fresh_ops); i++) {
		struct ffx_step *fresh, *after;

		memset(self->buf, 'a', 8);
		ffx_reset(fx);
		ffx_add(fx, FFX_COPY, self->buf, 8);
		ffx_fill(fx, self->buf, 'b', 8);
		fresh = ffx_add(fx, fresh_ops[i], self->buf, 8);
		after = ffx_add(fx, FFX_COPY, self->buf, 8);
		ASSERT_EQ(0, ffx_run(fx));
		EXPECT_TRUE(ffx_saw(fx, fresh, 'b'))
			TH_LOG("%s is not fresh", ffx_op_name(fresh_ops[i]));
		EXPECT_TRUE(ffx_saw(fx, after, SECOND))
			TH_LOG("%s disturbed the cache", ffx_op_name(fresh_ops[i]));
	}
}

TEST_F(reads, fresh_read_records_nothing)
{
	struct ffx *fx = &self->fx;

	for (enum ffx_op op = FFX_FAULT_IN; op <= FFX_IRQ; op++) {
		struct ffx_step *after;

		memset(self->buf, 'a', 8);
		ffx_reset(fx);
		ffx_add(fx, op, self->buf, 8);
		ffx_fill(fx, self->buf, 'b', 8);
		after = ffx_add(fx, FFX_COPY, self->buf, 8);
		ASSERT_EQ(0, ffx_run(fx));
		EXPECT_TRUE(ffx_saw(fx, after, 'b'))
			TH_LOG("%s was recorded", ffx_op_name(op));
	}
}

TEST_HARNESS_MAIN
