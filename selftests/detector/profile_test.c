// SPDX-License-Identifier: GPL-2.0
/* The fetch profile. */
#include <sys/syscall.h>

#include "lib/controls.h"
#include "lib/harness.h"

FF_FIXTURE(profile);

#define EXPECT_PROFILE(pattern) do {			\
	char *text = ff_debug_file("profile");		\
							\
	EXPECT_TRUE(ff_matches(text, pattern))		\
		TH_LOG("the profile is:\n%s", text);	\
} while (0)

static bool has_ioctl(void)
{
	return ff_matches(ff_debug_file("profile"), "^" FF_CALL(ioctl) " ");
}

TEST_F(profile, is_empty_until_switched_on)
{
	ffx_add(&self->fx, FFX_COPY, self->buf, 8);
	ASSERT_EQ(0, ffx_run(&self->fx));
	EXPECT_EQ('#', *ff_debug_file("profile"));
	EXPECT_FALSE(ff_matches(ff_debug_file("profile"), "^[^#]"));
}

TEST_F(profile, counts_ranges_sizes_and_double_fetches)
{
	ff_freeze_bystanders();
	ASSERT_EQ(0, ff_set("profile", "on"));

	/* A call that fetches nothing is left out. */
	ASSERT_EQ(0, ffx_run(&self->fx));

	ffx_add(&self->fx, FFX_GET, self->buf, 1);
	ASSERT_EQ(0, ffx_run(&self->fx));

	/* Ranges of 1, 8 and 100 bytes. The second is made in two steps and read again. */
	ffx_add(&self->fx, FFX_COPY, self->buf + 16, 4);
	ffx_add(&self->fx, FFX_COPY, self->buf + 20, 4);
	ffx_add(&self->fx, FFX_COPY, self->buf + 200, 100);
	ffx_add(&self->fx, FFX_GET, self->buf + 16, 4);
	ASSERT_EQ(0, ffx_run(&self->fx));

	EXPECT_PROFILE("^" FF_CALL(ioctl) " calls=2 ranges=4 bytes=110 double_fetches=1 ");
	EXPECT_PROFILE("^" FF_CALL(ioctl) " .* ranges_hist=0,1,1 size_hist=0,2,0,0,1,0,0,1 ");
	EXPECT_PROFILE("^" FF_CALL(ioctl) " .* memory=[1-9][0-9]{2,} peak_memory=[1-9][0-9]{2,} ");
	EXPECT_PROFILE("^" FF_CALL(ioctl) " .* memory_hist=(0,)*1,(0,)*1$");
}

TEST_F(profile, counts_a_call_once_however_often_it_fetches_twice)
{
	ff_freeze_bystanders();
	ASSERT_EQ(0, ff_set("profile", "on"));
	for (int fetches = 1; fetches <= 3; fetches++) {
		ffx_add(&self->fx, FFX_COPY, self->buf, 8);
		ASSERT_EQ(0, ffx_run(&self->fx));
	}
	EXPECT_PROFILE("^" FF_CALL(ioctl) " calls=3 .* double_fetches=3 doubled_calls=2 ");
}

#ifdef __x86_64__
TEST_F(profile, keeps_the_abis_apart)
{
	ff_freeze_bystanders();
	ASSERT_EQ(0, ff_set("profile", "on"));
	ffx_add(&self->fx, FFX_COPY, self->buf, 8);
	ASSERT_EQ(0, ff_syscall_i386(54, self->fx.fd, FFX_IOC_RUN, 0));
	EXPECT_PROFILE("^i386:54 calls=1 ranges=1 bytes=8 ");
	if (ff_has_x32()) {
		ASSERT_EQ(0, syscall(__X32_SYSCALL_BIT | 514, self->fx.fd, FFX_IOC_RUN, 0));
		EXPECT_PROFILE("^x32:514 calls=1 ranges=1 bytes=8 ");
	}
	EXPECT_FALSE(has_ioctl());
}
#endif

TEST_F(profile, off_keeps_it_and_on_clears_it)
{
	ff_freeze_bystanders();
	ffx_add(&self->fx, FFX_COPY, self->buf, 8);
	ASSERT_EQ(0, ff_set("profile", "on"));
	ASSERT_EQ(0, ffx_run(&self->fx));
	ASSERT_EQ(0, ff_set("profile", "off"));
	ASSERT_EQ(0, ffx_run(&self->fx));
	EXPECT_PROFILE("^" FF_CALL(ioctl) " calls=1 ");

	ASSERT_EQ(0, ff_set("profile", "on"));
	EXPECT_FALSE(has_ioctl());
}

TEST_HARNESS_MAIN
