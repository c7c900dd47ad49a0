// SPDX-License-Identifier: GPL-2.0
/* The shapes of eight real vulnerabilities, raced on cue and at full speed. */
#include "lib/harness.h"

/* With the module, a race goes on until it has been won this often. */
#define WINS		20
#define BATCH		500

FF_CONTROLLED_FIXTURE(shapes);

TEST_F(shapes, accept_a_request_that_holds_still)
{
	for (enum ffx_shape shape = 0; shape < FFX_NR_SHAPES; shape++) {
		ffx_shape_init(shape, self->buf);
		EXPECT_EQ(FFX_SAME, ioctl(self->fx.fd, FFX_IOC_SHAPE(shape), self->buf))
			TH_LOG("shape %s", ffx_shapes[shape].name);
	}
}

TEST_F(shapes, change_between_the_fetches)
{
	for (enum ffx_shape shape = 0; shape < FFX_NR_SHAPES; shape++) {
		int seen = ffx_shape_race(&self->fx, shape);

		EXPECT_EQ(variant->loaded ? FFX_SAME : FFX_CHANGED, seen)
			TH_LOG("shape %s", ffx_shapes[shape].name);
	}
	if (variant->loaded)
		EXPECT_EQ(FFX_NR_SHAPES, ff_stat("changed"));
}

TEST_F_TIMEOUT(shapes, free_running_racer, FFX_NR_SHAPES * FF_PATIENCE + 10)
{
	for (enum ffx_shape shape = 0; shape < FFX_NR_SHAPES; shape++) {
		const struct ffx_shape_info *info = &ffx_shapes[shape];
		long long before = variant->loaded ? ff_stat("changed") : 0;
		double deadline = ff_now() + FF_PATIENCE;
		long long seen = 0, wins;
		struct ff_flipper flipper;

		ffx_shape_init(shape, self->buf);
		ff_flipper_start(&flipper, self->buf + info->offset, 1, info->good, info->bad);
		do {
			for (int i = 0; i < BATCH; i++)
				seen += ioctl(self->fx.fd, FFX_IOC_SHAPE(shape),
					      self->buf) == FFX_CHANGED;
			wins = variant->loaded ? ff_stat("changed") - before : seen;
		} while (wins < WINS && ff_now() < deadline);
		ff_flipper_stop(&flipper);

		EXPECT_LE(WINS, wins)
			TH_LOG("shape %s: the racer hardly ever got in", info->name);
		if (variant->loaded)
			EXPECT_EQ(0, seen)
				TH_LOG("shape %s", info->name);
	}
}

TEST_HARNESS_MAIN
