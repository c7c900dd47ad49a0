// SPDX-License-Identifier: GPL-2.0
/* x86's unchecked accessors survive a fault at the destination, and reach kernel addresses. */
#include "lib/transparent.h"

FF_TRANSPARENT_FIXTURE(unchecked, MAX_BYTES);

enum history { NOTHING, THE_SAME, A_PART, DIGESTED, NR_EARLIER };

static void add_earlier(struct ffx *fx, enum history earlier, const char *buf, size_t len)
{
	if (earlier == DIGESTED)
		ffx_ballast(fx, COPY_BUDGET + FF_PAGE);
	if (earlier != NOTHING)
		ffx_add(fx, FFX_COPY, buf, earlier == A_PART ? 1 : len);
}

static void expect_cut_short(struct __test_metadata *_metadata, struct ffx *fx, const char *buf,
			     size_t len, size_t room, size_t payload)
{
	for (enum history earlier = 0; earlier < NR_EARLIER; earlier++) {
		struct ffx_step *cut, *whole;

		ffx_reset(fx);
		add_earlier(fx, earlier, buf, len);
		cut = ffx_add(fx, FFX_COPY_CRAMPED, buf, len);
		cut->arg = room;
		cut->stride = payload;
		whole = ffx_add(fx, payload ? FFX_PAYLOAD : FFX_COPY, buf, len);
		ASSERT_EQ(0, ffx_run(fx));
		EXPECT_EQ(room, cut->got)
			TH_LOG("%zu bytes, %zu of payload, after %d", len, payload, earlier);
		EXPECT_EQ(0, memcmp(ffx_data(fx, cut), buf, cut->got));
		EXPECT_EQ(len, whole->got);
		EXPECT_EQ(0, memcmp(ffx_data(fx, whole), buf, len));
	}
}

TEST_F(unchecked, copy_ends_at_a_fault_in_its_destination)
{
	static const size_t sizes[] = { 1, 4, 13, 32, 63, 64, 1001, 3 * FF_PAGE };
	const char *buf = pattern_map(FF_BUF_SIZE);
	struct ffx fx;

	ASSERT_EQ(0, ffx_open(&fx, 0));
	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		const size_t len = sizes[i], rooms[] = { 0, len / 2, len - 1, len };

		for (int k = 0; k < ARRAY_SIZE(rooms); k++) {
			expect_cut_short(_metadata, &fx, buf, len, rooms[k], 0);
			expect_cut_short(_metadata, &fx, buf, len, rooms[k], MIB);
		}
	}
}

TEST_F(unchecked, kernel_addresses_work_and_only_there)
{
	struct ffx_step *step;
	struct ffx fx;

	ASSERT_EQ(0, ffx_open(&fx, 0));
	step = ffx_add(&fx, FFX_KERNEL_WORD, NULL, 0);
	ASSERT_EQ(0, ffx_run(&fx));
	EXPECT_EQ(0, step->ret);
}

TEST_HARNESS_MAIN
