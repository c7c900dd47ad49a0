// SPDX-License-Identifier: GPL-2.0
/* Input far past the copy budget arrives whole, in whatever order it is fetched, and twice. */
#include "lib/bpf.h"
#include "lib/transparent.h"

#define SPAN (4 * COPY_BUDGET)

FF_TRANSPARENT_FIXTURE(pattern, MAX_BYTES);

/* The kernel takes a key from one array, then a value from another. At full size: 5 million. */
SIZE_TEST(pattern, bpf_batch)
{
	const uint32_t count = 80000 * SCALE;
	const uint64_t *values = (uint64_t *)pattern_map(count * sizeof(*values));
	uint32_t *keys = ff_map(count * sizeof(*keys));
	union bpf_attr attr;
	uint64_t *stored;
	size_t wrong = 0;
	int map;

	memset(&attr, 0, sizeof(attr));
	attr.map_type = BPF_MAP_TYPE_ARRAY;
	attr.map_flags = BPF_F_MMAPABLE;
	attr.key_size = sizeof(*keys);
	attr.value_size = sizeof(*values);
	attr.max_entries = count;
	map = ff_bpf(BPF_MAP_CREATE, &attr);
	ASSERT_LE(0, map);
	for (uint32_t i = 0; i < count; i++)
		keys[i] = count - 1 - i;

	memset(&attr, 0, sizeof(attr));
	attr.batch.map_fd = map;
	attr.batch.keys = (uintptr_t)keys;
	attr.batch.values = (uintptr_t)values;
	attr.batch.count = count;
	EXPECT_EQ(0, ff_bpf(BPF_MAP_UPDATE_BATCH, &attr));
	ASSERT_EQ(count, attr.batch.count);

	stored = mmap(NULL, count * sizeof(*stored), PROT_READ, MAP_SHARED, map, 0);
	ASSERT_NE(MAP_FAILED, stored);
	for (uint32_t i = 0; i < count; i++)
		wrong += stored[keys[i]] != values[i];
	EXPECT_EQ(0, wrong);
	EXPECT_DIGESTS();
}

/* The shape of move_pages(), which the test kernel lacks: arrays that are read in step. */
SIZE_TEST(pattern, interleaved_arrays)
{
	const size_t len = 8, size = COPY_BUDGET + 3 * len;
	const char *arrays = pattern_map(FFX_LANES * size + 1) + 1;
	struct ffx_step *passes[2];
	struct ffx fx;

	ASSERT_EQ(0, ffx_open(&fx, 2 * FFX_LANES * size));
	for (int i = 0; i < 2; i++)
		passes[i] = ffx_interleave(&fx, arrays, len, size / len, size);
	ASSERT_EQ(0, ffx_run(&fx));
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(size / len, passes[i]->ret);
		EXPECT_EQ(0, memcmp(ffx_data(&fx, passes[i]), arrays, FFX_LANES * size));
	}
	EXPECT_DIGESTS();
}

static void expect_scattered(struct __test_metadata *_metadata, const struct ffx *fx,
			     const struct ffx_step *step)
{
	const uint8_t *seen = ffx_data(fx, step);
	size_t wrong = 0;

	ASSERT_EQ(step->arg, step->ret);
	for (long i = 0; i < step->arg; i++)
		wrong += !!memcmp(seen + i * step->len, (char *)step->addr + i * step->stride,
				  step->len);
	EXPECT_EQ(0, wrong);
}

static void expect_copied(struct __test_metadata *_metadata, const struct ffx *fx,
			  const struct ffx_step *step)
{
	ASSERT_EQ(step->len, step->got);
	EXPECT_EQ(0, memcmp(ffx_data(fx, step), (char *)step->addr, step->len));
}

/* One call fetches @len bytes in every @stride, and then the whole span with its gaps. */
static void expect_strided(struct __test_metadata *_metadata, size_t span, size_t len, long stride)
{
	const size_t count = span / labs(stride);
	const char *buf = pattern_map(span + len);
	struct ffx_step *fields, *whole;
	struct ffx fx;

	ASSERT_EQ(0, ffx_open(&fx, count * len + span + FF_PAGE));
	fields = ffx_scatter(&fx, stride > 0 ? buf : buf - (count - 1) * stride, len, count, stride);
	whole = ffx_add(&fx, FFX_COPY, buf, span);
	ASSERT_EQ(0, ffx_run(&fx));
	expect_scattered(_metadata, &fx, fields);
	expect_copied(_metadata, &fx, whole);
}

#define STRIDED_TEST(name, span, len, stride)			\
	SIZE_TEST(pattern, name)				\
	{							\
		expect_strided(_metadata, span, len, stride);	\
		EXPECT_DIGESTS();				\
	}							\
	struct ff_takes_a_semicolon

STRIDED_TEST(descending, SPAN, 24, -24);
STRIDED_TEST(one_field_of_each_record, SPAN, 8, 40);
STRIDED_TEST(one_field_descending, SPAN, 4, -28);
STRIDED_TEST(every_other_byte, COPY_BUDGET / 2, 1, 2);
STRIDED_TEST(overlapping, SPAN, 100, 70);

/* Each column comes back to every page, long after the last one was there. */
SIZE_TEST(pattern, matrix_by_columns)
{
	static const int order[] = { 5, 0, 7, 2, 3, 6, 1, 4, 0 };
	const size_t cell = 125, row = 8 * cell;
	const char *matrix = pattern_map(SPAN);
	struct ffx fx;

	ASSERT_EQ(0, ffx_open(&fx, 2 * SPAN));
	for (int i = 0; i < ARRAY_SIZE(order); i++)
		ffx_scatter(&fx, matrix + order[i] * cell, cell, SPAN / row, row);
	ASSERT_EQ(0, ffx_run(&fx));
	for (int i = 0; i < ARRAY_SIZE(order); i++)
		expect_scattered(_metadata, &fx, &fx.script->steps[i]);
	EXPECT_DIGESTS();
}

SIZE_TEST(pattern, random_order)
{
	struct ffx_bulk bulk = {
		.addr = (uintptr_t)pattern_map(SPAN),
		.stride = 512,
		.len = 200,
		.count = SPAN / 512,
		.order = FFX_RANDOM,
		.passes = 2,
	};
	struct ffx fx;

	ASSERT_EQ(0, ffx_open(&fx, 0));
	ASSERT_EQ(0, ioctl(fx.fd, FFX_IOC_BULK_PLAN, &bulk));
	EXPECT_EQ(0, ioctl(fx.fd, FFX_IOC_BULK_RUN));
	EXPECT_DIGESTS();
}

/* Digests are verified against memory, which need not have stayed resident. */
SIZE_TEST(pattern, again_after_the_pages_were_evicted)
{
	char *buf = pattern_map(SPAN);
	struct ffx_step *second;
	struct ffx fx;

	ASSERT_EQ(0, ffx_open(&fx, 2 * SPAN));
	ffx_add(&fx, FFX_COPY, buf, SPAN);
	ffx_pause(&fx);
	second = ffx_add(&fx, FFX_COPY, buf + 1, SPAN - 2);
	ffx_start(&fx);
	ASSERT_EQ(0, ffx_await(&fx));
	ASSERT_EQ(0, madvise(buf, SPAN, MADV_DONTNEED));
	ASSERT_EQ(0, ffx_go(&fx));
	ASSERT_EQ(0, ffx_finish(&fx));
	expect_copied(_metadata, &fx, second);
	EXPECT_DIGESTS();
}

TEST_HARNESS_MAIN
