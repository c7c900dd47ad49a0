// SPDX-License-Identifier: GPL-2.0
/*
 * A copy reads each byte once, as it must if that is a device's register. A
 * hardware watchpoint counts the reads.
 */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "lib/transparent.h"

FF_TRANSPARENT_FIXTURE(read_once, MAX_BYTES);

static const size_t sizes[] = { 1, 4, 12, 40, 63, 64, 68, 512, 1023, 1024, 2048, 4095, 4096 };

static int watch(const char *byte)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_BREAKPOINT, .size = sizeof(attr), .bp_type = HW_BREAKPOINT_RW,
		.bp_addr = (uintptr_t)byte, .bp_len = HW_BREAKPOINT_LEN_1,
	};

	return must(syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0), "cannot set a watchpoint");
}

/* A stock copy may align itself by reading a word twice. */
static void expect_one_read(struct __test_metadata *_metadata, struct ffx *fx, enum ffx_op op,
			    const char *start, size_t len, size_t offset)
{
	int watchpoint = watch(start + offset);
	struct ffx_step *step;
	uint64_t reads;

	ffx_reset(fx);
	step = ffx_add(fx, op, start, len);
	ASSERT_EQ(0, ffx_run(fx));
	ASSERT_EQ(len, step->got);
	ASSERT_EQ(sizeof(reads), read(watchpoint, &reads, sizeof(reads)));
	close(watchpoint);
	EXPECT_TRUE(ff_loaded() ? reads == 1 : reads >= 1)
		TH_LOG("%s read byte %zu of %zu %lu times", ffx_op_name(op), offset, len, reads);
}

TEST_F(read_once, at_any_size)
{
	const char *buf = ff_map(FF_PAGE);
	struct ffx fx;

	ASSERT_EQ(0, ffx_open(&fx, 0));
	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		const size_t offsets[] = { 0, sizes[i] > 8 ? sizes[i] - 7 : 0, sizes[i] - 1 };

		for (int k = 0; k < ARRAY_SIZE(offsets); k++) {
			expect_one_read(_metadata, &fx, FFX_COPY, buf, sizes[i], offsets[k]);
			expect_one_read(_metadata, &fx, FFX_PAYLOAD, buf, sizes[i], offsets[k]);
		}
	}
}

TEST_F(read_once, before_a_page_that_is_not_resident)
{
	char *second = (char *)ff_map(2 * FF_PAGE) + FF_PAGE;
	struct ffx fx;

	ASSERT_EQ(0, ffx_open(&fx, 0));
	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		ASSERT_EQ(0, madvise(second, FF_PAGE, MADV_DONTNEED));
		expect_one_read(_metadata, &fx, FFX_COPY, second - 16, 16 + sizes[i], 0);
	}
}

TEST_F(read_once, from_a_device_that_is_mapped_at_the_first_touch)
{
	struct ffx fx;

	ASSERT_EQ(0, ffx_open(&fx, 0));
	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		char *device = mmap(NULL, FF_PAGE, PROT_READ, MAP_SHARED, fx.fd, FFX_MMAP_LAZY_CLOCK);

		ASSERT_NE(MAP_FAILED, device);
		expect_one_read(_metadata, &fx, FFX_COPY, device, sizes[i], 0);
		munmap(device, FF_PAGE);
	}
}

TEST_HARNESS_MAIN
