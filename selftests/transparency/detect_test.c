// SPDX-License-Identifier: GPL-2.0
/* Where enforce would replay or refuse, detect changes nothing at all. */
#include "lib/harness.h"
#include "lib/memory.h"

FIXTURE(detect) {
	struct cgroup cgroup;
	struct ffx fx;
	char *buf;
};

FIXTURE_VARIANT(detect) {
	const char *params;
	long long headroom;
};

FIXTURE_VARIANT_ADD(detect, usual) { "mode=detect" };
FIXTURE_VARIANT_ADD(detect, least_budget) { "mode=detect max_bytes=256K" };
FIXTURE_VARIANT_ADD(detect, largest_buffers) { "mode=detect max_bytes=256K buffer_size=64K" };
FIXTURE_VARIANT_ADD(detect, profiled) { "mode=detect max_bytes=256K profile=on" };
FIXTURE_VARIANT_ADD(detect, tight_cgroup) { "mode=detect", 512 * KIB };

FIXTURE_SETUP(detect)
{
	ASSERT_EQ(0, ff_reload(variant->params));
	ASSERT_EQ(0, ffx_open(&self->fx, 256 * FF_PAGE));
	self->buf = memset(ff_map(FF_BUF_SIZE), 'a', FF_BUF_SIZE);
	cgroup_create(&self->cgroup);
	cgroup_enter(&self->cgroup);
}

FIXTURE_TEARDOWN_PARENT(detect)
{
	EXPECT_EQ(0, ff_stat("refused"));
	EXPECT_EQ(0, ff_unload());
	cgroup_destroy(&self->cgroup);
}

/* Changes the buffer, and runs the script with a read of it by each kind of primitive. */
static void expect_change_seen(struct __test_metadata *_metadata, struct ffx *fx, char *buf,
			       const struct cgroup *cgroup, long long headroom)
{
	static const enum ffx_op ops[] = {
		FFX_GET, FFX_COPY, FFX_COPY_INATOMIC, FFX_STRNCPY, FFX_ITER, FFX_CSUM, FFX_PAYLOAD,
	};
	struct ffx_step *reads[ARRAY_SIZE(ops)], *fault_in;

	ffx_fill(fx, buf, 'b', FF_BUF_SIZE);
	for (int i = 0; i < ARRAY_SIZE(ops); i++)
		reads[i] = ffx_add(fx, ops[i], buf + i * FF_PAGE, ops[i] == FFX_GET ? 8 : 5000);
	fault_in = ffx_add(fx, FFX_FAULT_IN, buf, FF_BUF_SIZE);
	cgroup_squeeze(cgroup, headroom);
	ASSERT_EQ(0, ffx_run(fx));
	for (int i = 0; i < ARRAY_SIZE(ops); i++) {
		EXPECT_TRUE(ffx_saw(fx, reads[i], 'b'))
			TH_LOG("%s", ffx_op_name(ops[i]));
	}
	EXPECT_EQ(0, fault_in->ret);
}

TEST_F(detect, change_past_the_copy_budget_is_seen_and_counted)
{
	struct ffx_step *ballast = ffx_ballast(&self->fx, 2 * MIB);

	ffx_add(&self->fx, FFX_COPY, self->buf, FF_BUF_SIZE);
	expect_change_seen(_metadata, &self->fx, self->buf, &self->cgroup, variant->headroom);
	EXPECT_EQ(1, ballast->ret);
	EXPECT_LT(0, ff_stat("changed"));
}

TEST_F(detect, payload_can_be_read_again)
{
	ffx_add(&self->fx, FFX_PAYLOAD, self->buf, FF_BUF_SIZE);
	expect_change_seen(_metadata, &self->fx, self->buf, &self->cgroup, variant->headroom);
	EXPECT_EQ(1, ff_stat("would_refuse"));
}

TEST_F(detect, call_goes_on_past_max_bytes)
{
	struct ffx_step *many;

	ffx_add(&self->fx, FFX_COPY, self->buf, FF_PAGE);
	many = ffx_too_many(&self->fx);
	expect_change_seen(_metadata, &self->fx, self->buf, &self->cgroup, variant->headroom);
	EXPECT_EQ(TOO_MANY, many->ret);
}

TEST_F(detect, payload_that_enforce_would_replay_is_counted)
{
	struct ffx_step *again;

	ffx_add(&self->fx, FFX_PAYLOAD, self->buf, 64);
	ffx_fill(&self->fx, self->buf, 'b', 64);
	again = ffx_add(&self->fx, FFX_PAYLOAD, self->buf, 64);
	ASSERT_EQ(0, ffx_run(&self->fx));
	EXPECT_TRUE(ffx_saw(&self->fx, again, 'b'));
	EXPECT_EQ(1, ff_stat("changed"));
}

/* Its digests would take 5 MiB. The source is resident, so the call itself needs no memory. */
TEST_F(detect, want_of_memory_is_counted)
{
	struct ffx_step *ballast = ffx_ballast(&self->fx, 256 * MIB);

	ASSERT_EQ(0, madvise((void *)ballast->addr, ballast->len, MADV_POPULATE_READ));
	ASSERT_EQ(0, ff_set("max_bytes", "64M"));
	cgroup_squeeze(&self->cgroup, 2 * MIB);
	ASSERT_EQ(0, ffx_run(&self->fx));
	EXPECT_EQ(1, ballast->ret);
	EXPECT_EQ(1, ff_stat("would_refuse"));
}

TEST_HARNESS_MAIN
