// SPDX-License-Identifier: GPL-2.0
/* The site macros do for a module what they do for the kernel. */
#include "lib/harness.h"

FF_CONTROLLED_FIXTURE(marks);

TEST_F(marks, scopes)
{
	static const int unprotected[4] = { 0, 1, 2, 3 };
	static const int protected[][4] = {
		[FFX_MARK_NONE]		= { 0, 0, 0, 0 },
		[FFX_MARK_FRESH]	= { 0, 1, 2, 0 },
		[FFX_MARK_REQUEST]	= { 0, 1, 1, 0 },
		[FFX_MARK_NEXT_REQUEST]	= { 0, 1, 2, 0 },
		[FFX_MARK_SECRET]	= { 0, 0, 0, 0 },
	};
	struct ffx_marked *marked = (struct ffx_marked *)self->buf;
	int *seen = marked->seen;

	for (int mark = 0; mark < ARRAY_SIZE(protected); mark++) {
		const int *want = variant->loaded ? protected[mark] : unprotected;

		marked->bytes[0] = 0;
		ASSERT_EQ(0, ioctl(self->fx.fd, FFX_IOC_MARK(mark), marked));
		EXPECT_EQ(0, memcmp(seen, want, sizeof(marked->seen)))
			TH_LOG("mark %d: %d %d %d %d", mark, seen[0], seen[1], seen[2], seen[3]);
	}
}

/* A pin replays until its page is unstaged. The first value is then lost, so a fetch fails. */
TEST_F(marks, stable_payload)
{
	struct ffx_marked *marked = (struct ffx_marked *)self->buf;

	ASSERT_EQ(0, ioctl(self->fx.fd, FFX_IOC_MARK(FFX_MARK_STABLE), marked));
	EXPECT_EQ(0, marked->seen[1]);
	EXPECT_EQ(variant->loaded ? 0 : 2, marked->seen[2]);
	EXPECT_EQ(variant->loaded ? -EFAULT : 3, marked->seen[3]);
	if (variant->loaded)
		EXPECT_LT(0, ff_stat("pins"));
}

TEST_HARNESS_MAIN
