// SPDX-License-Identifier: GPL-2.0
/* A 32-bit program's calls have numbers of their own, in the exemptions and in the detector. */
#include <sys/socket.h>

#include "lib/controls.h"
#include "lib/harness.h"

_Static_assert(sizeof(long) == 4, "rules.mk builds this for 32 bits");

FF_FIXTURE(compat);

/* Any write to the fixture runs its script. write is 4 here, and 64 in a 64-bit program. */
TEST_F(compat, has_its_own_exemptions)
{
	static const struct {
		const char *list;
		bool exempt;
	} cases[] = {
		{ "" }, { "4,64,arm:64" }, { "write" }, { "arm:4", true }, { "all:write", true },
	};
	struct ffx_step *second = ffx_add_race(&self->fx, self->buf);

	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		ASSERT_EQ(0, ff_set("exempt_syscalls", cases[i].list));
		ASSERT_EQ(1, write(self->fx.fd, "", 1));
		EXPECT_EQ(!cases[i].exempt, ffx_replayed(&self->fx, second))
			TH_LOG("with \"%s\"", cases[i].list);
	}
}

TEST_F(compat, is_profiled_apart)
{
	ff_mount_debug();
	ASSERT_EQ(0, ff_set("profile", "on"));
	ffx_add(&self->fx, FFX_COPY, self->buf, 8);
	ASSERT_EQ(0, ffx_run(&self->fx));
	EXPECT_TRUE(ff_matches(ff_debug_file("profile"), "^arm:54 calls=1 ranges=1 bytes=8 "));
}

TEST_F(compat, sendmsg_is_reported)
{
	_Alignas(8) char control[CMSG_SPACE(sizeof(int))] = {};
	struct msghdr msg = { .msg_control = control, .msg_controllen = sizeof(control) };
	struct ff_pair pair;
	int sockets[2];

	*CMSG_FIRSTHDR(&msg) = (struct cmsghdr){ CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
	*(int *)CMSG_DATA(CMSG_FIRSTHDR(&msg)) = STDERR_FILENO;
	ff_mount_debug();
	ASSERT_EQ(0, ff_set("mode", "detect"));
	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets));
	ASSERT_EQ(0, sendmsg(sockets[0], &msg, 0));
	EXPECT_TRUE(ff_find_pair(&pair, "arm:296", "cmsghdr_from_user_compat_to_kern",
				 "cmsghdr_from_user_compat_to_kern"));
}

TEST_HARNESS_MAIN
