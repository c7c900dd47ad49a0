// SPDX-License-Identifier: GPL-2.0
/*
 * The module's allocations start no I/O and no file-system reclaim. It cannot
 * tell when its caller forbids them: device mapper's ioctl only passes GFP_NOIO
 * to its own allocations, while a device that reclaim would write to is suspended.
 */
#include "lib/harness.h"
#include "lib/watch.h"

FIXTURE(reclaim) {
	struct watch watch;
};

FIXTURE_VARIANT(reclaim) {
	const char *params;
	/* Memory is to be had only by waiting for it, which is when reclaim runs. */
	bool starved;
};

FIXTURE_VARIANT_ADD(reclaim, enforce) { "" };
FIXTURE_VARIANT_ADD(reclaim, starved) { "", .starved = true };
FIXTURE_VARIANT_ADD(reclaim, watched) { "mode=detect profile=on tracers=on" };

FIXTURE_SETUP(reclaim)
{
	watch_start(&self->watch, variant->params);
	if (variant->starved)
		ASSERT_EQ(0, ioctl(self->watch.fx.fd, FFX_IOC_STARVE, 0));
}

FF_UNLOADING_TEARDOWN(reclaim);

TEST_F(reclaim, starts_no_io)
{
	struct ffx *fx = &self->watch.fx;
	char *buf = self->watch.secret;
	struct ffx_search search;
	struct ffx_step *last;

	/* A first word, a tree of ranges, an atomic copy, a string and a long copy. */
	ffx_add(fx, FFX_GET, buf, 8);
	ffx_scatter(fx, buf, 8, 512, 32);
	ffx_add(fx, FFX_FAULT_IN, buf + 8 * FF_PAGE, 4 * FF_PAGE);
	ffx_add(fx, FFX_COPY_INATOMIC, buf + 8 * FF_PAGE, 4 * FF_PAGE);
	ffx_add(fx, FFX_STRNLEN, buf + 16 * FF_PAGE, 4 * FF_PAGE);
	last = ffx_add(fx, FFX_COPY, buf, WATCH_SIZE / 2);
	/* In a new thread, which has no buffers yet. */
	ffx_start(fx);
	ASSERT_EQ(0, ffx_finish(fx));
	ASSERT_EQ(WATCH_SIZE / 2, last->got);

	search = watch_search(&self->watch);
	EXPECT_LT(0, search.allocations);
	if (variant->starved)
		EXPECT_LT(0, search.may_sleep);
	EXPECT_EQ(0, search.may_start_io)
		TH_LOG("of %u allocations", search.allocations);
}

TEST_HARNESS_MAIN
