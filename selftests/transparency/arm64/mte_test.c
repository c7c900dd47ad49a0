// SPDX-License-Identifier: GPL-2.0
/*
 * Tagged pointers and synchronous MTE. A tag is no part of an address, a right
 * one reads, and a wrong one fails where it would without the module.
 */
#include <sys/auxv.h>
#include <sys/prctl.h>

#include "lib/harness.h"

#define GRANULE		16
#define TAG_SHIFT	56
#define LEN		256

static const enum ffx_op copies[] = {
	FFX_COPY, FFX_COPY_NOCHECK, FFX_COPY_INATOMIC, FFX_ITER, FFX_CSUM, FFX_PAYLOAD,
};

static char *with_tag(const void *pointer, uintptr_t tag)
{
	return (char *)(((uintptr_t)pointer & ((1UL << TAG_SHIFT) - 1)) | tag << TAG_SHIFT);
}

/* Gives @len bytes a tag and a content, and returns the pointer that reads them. */
static char *allocate(void *start, size_t len, unsigned int tag, int byte)
{
	char *tagged = with_tag(start, tag);

	for (char *at = tagged; at < tagged + len; at += GRANULE)
		asm volatile(".arch_extension memtag; stg %0, [%0]" : : "r"(at) : "memory");
	return memset(tagged, byte, len);
}

/* Two pages that have tags, in a task that checks them. */
static char *checked_pages(void)
{
	const unsigned long control = PR_TAGGED_ADDR_ENABLE | PR_MTE_TCF_SYNC;
	char *pages = mmap(NULL, 2 * FF_PAGE, PROT_READ | PROT_WRITE | PROT_MTE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (!(getauxval(AT_HWCAP2) & HWCAP2_MTE) || pages == MAP_FAILED ||
	    prctl(PR_SET_TAGGED_ADDR_CTRL, control | 0xfffeUL << PR_MTE_TAG_SHIFT, 0, 0, 0))
		ff_die("this machine has no MTE");
	return pages;
}

FF_CONTROLLED_FIXTURE(mte);

TEST_F(mte, right_tag_reads_and_replays)
{
	char *pages = checked_pages();
	struct ffx *fx = &self->fx;

	for (enum ffx_op op = FFX_COPY; op <= FFX_PAYLOAD; op++) {
		size_t len = op >= FFX_GET && op <= FFX_GET_UNSAFE ? 8 : LEN;
		char *object = allocate(pages + GRANULE, LEN, 5, 'a');
		struct ffx_step *first, *second;

		if (op == FFX_STRNLEN || op == FFX_CHECK_ZEROED || op == FFX_COPY_STRUCT ||
		    op == FFX_IOVEC)
			continue;
		/* Of longer payload only the extent is held, so it would be read afresh. */
		if (op == FFX_PAYLOAD && variant->loaded)
			len = ff_get_num("pin_threshold") - 1;
		ffx_reset(fx);
		first = ffx_add(fx, op, object, len);
		ffx_fill(fx, object, 'b', len);
		second = ffx_add(fx, op, object, len);
		ASSERT_EQ(0, ffx_run(fx));
		EXPECT_TRUE(ffx_saw(fx, first, 'a'))
			TH_LOG("%s", ffx_op_name(op));
		EXPECT_TRUE(ffx_saw(fx, second, variant->loaded ? 'a' : 'b'))
			TH_LOG("%s", ffx_op_name(op));
	}
}

TEST_F(mte, another_tag_names_the_same_byte)
{
	struct ffx *fx = &self->fx;
	struct ffx_step *steps[3];

	ASSERT_EQ(0, prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE, 0, 0, 0));
	memset(self->buf, 'a', 8);
	ffx_add(fx, FFX_COPY, with_tag(self->buf, 0x12), 8);
	ffx_fill(fx, self->buf, 'b', 8);
	steps[0] = ffx_add(fx, FFX_COPY, with_tag(self->buf, 0xf3), 8);
	steps[1] = ffx_add(fx, FFX_GET, with_tag(self->buf, 0x04), 8);
	steps[2] = ffx_add(fx, FFX_STRNCPY, with_tag(self->buf, 0x80), 8);
	ASSERT_EQ(0, ffx_run(fx));
	for (int i = 0; i < ARRAY_SIZE(steps); i++)
		EXPECT_TRUE(ffx_saw(fx, steps[i], variant->loaded ? 'a' : 'b'));
}

TEST_F(mte, tag_needs_the_tagged_abi)
{
	struct ffx *fx = &self->fx;
	struct ffx_step *steps[3];
	int result;

	steps[0] = ffx_add(fx, FFX_STRNCPY, with_tag(self->buf, 1), 8);
	steps[1] = ffx_add(fx, FFX_IOVEC, with_tag(self->buf, 1), 16);
	steps[2] = ffx_add(fx, FFX_CHECK_ZEROED, with_tag(self->buf, 1), 8);
	ASSERT_EQ(0, prctl(PR_SET_TAGGED_ADDR_CTRL, 0, 0, 0, 0));
	result = ffx_run(fx);
	/* The heap may be tagged, and with it what this prints. */
	ASSERT_EQ(0, prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE, 0, 0, 0));
	ASSERT_EQ(0, result);
	for (int i = 0; i < ARRAY_SIZE(steps); i++)
		EXPECT_EQ(-EFAULT, steps[i]->ret);
}

/* Bytes that the call holds already must not get past the check either. */
TEST_F(mte, wrong_tag_fails)
{
	char *pages = checked_pages();
	char *object = allocate(pages, LEN, 5, 'a');
	struct ffx *fx = &self->fx;

	for (int held = 0; held < 2; held++) {
		for (enum ffx_op op = FFX_COPY; op <= FFX_PAYLOAD; op++) {
			for (uintptr_t tag = 0; tag <= 6; tag += 6) {
				size_t len = op == FFX_IOVEC ? 16 : 8;
				struct ffx_step *step;

				ffx_reset(fx);
				if (held)
					ffx_add(fx, FFX_COPY, object, LEN);
				step = ffx_add(fx, op, with_tag(object, tag), len);
				step->arg = op == FFX_COPY_STRUCT;
				ASSERT_EQ(0, ffx_run(fx));
				EXPECT_TRUE(!step->got && (ffx_is_partial(step->op) || step->ret <= 0))
					TH_LOG("%s, tag %lu: %lld", ffx_op_name(op), tag, step->ret);
			}
		}
	}
}

TEST_F(mte, overrun_stops_at_the_neighbour)
{
	char *pages = checked_pages();
	char *object = allocate(pages, LEN, 5, 'a');
	struct ffx *fx = &self->fx;
	struct ffx_step *step;
	int file = memfd_create("overrun", 0);

	allocate(pages + LEN, LEN, 6, 0);
	for (size_t i = 0; i < ARRAY_SIZE(copies); i++) {
		ffx_reset(fx);
		step = ffx_add(fx, copies[i], object, 2 * LEN);
		ASSERT_EQ(0, ffx_run(fx));
		EXPECT_GE(LEN, step->got);
		EXPECT_TRUE(ff_all(ffx_data(fx, step), 'a', step->got));
	}
	/* The NUL is the neighbour's. */
	ffx_reset(fx);
	step = ffx_add(fx, FFX_STRNCPY, object, 2 * LEN);
	ASSERT_EQ(0, ffx_run(fx));
	EXPECT_EQ(-EFAULT, step->ret);

	EXPECT_EQ(LEN, write(file, object, 2 * LEN));
	EXPECT_EQ(LEN, lseek(file, 0, SEEK_END));
}

/* A digest is of all that was fetched from a page, through whichever tags. */
TEST_F(mte, digest_spans_allocations)
{
	char *pages = checked_pages();
	char *one = allocate(pages, LEN, 5, 'a'), *other = allocate(pages + LEN, LEN, 6, 'b');
	struct ffx *fx = &self->fx;
	struct ffx_step *again[2];

	if (variant->loaded)
		ASSERT_EQ(0, ff_set("max_bytes", "256K"));
	ffx_ballast(fx, 256 << 10);
	ffx_add(fx, FFX_COPY, one, LEN);
	ffx_add(fx, FFX_COPY, other, LEN);
	/* Pushes that page out of the few that are kept whole. */
	ffx_ballast(fx, 256 << 10);
	again[0] = ffx_add(fx, FFX_COPY, one, LEN);
	again[1] = ffx_add(fx, FFX_GET, other, 8);
	ASSERT_EQ(0, ffx_run(fx));
	EXPECT_TRUE(ffx_saw(fx, again[0], 'a') && ffx_saw(fx, again[1], 'b'));
	if (variant->loaded) {
		EXPECT_LT(0, ff_stat("digests"));
		EXPECT_EQ(0, ff_stat("refused"));
	}
}

/* The tags of a page that is not resident are in swap or, as here, all zero. */
TEST_F(mte, read_faults_a_page_in)
{
	char *pages = checked_pages();
	char *object = allocate(pages + FF_PAGE - LEN, LEN, 0, 'a');
	struct ffx *fx = &self->fx;
	struct ffx_step *step = ffx_add(fx, FFX_STRNCPY, object, 2 * LEN);

	ASSERT_EQ(0, ffx_run(fx));
	EXPECT_EQ(LEN, step->ret);
}

TEST_HARNESS_MAIN
