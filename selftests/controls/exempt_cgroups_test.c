// SPDX-License-Identifier: GPL-2.0
/* exempt_cgroups: one service runs unprotected, and nobody else can join it. */
#include <limits.h>
#include <linux/aio_abi.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/controls.h"
#include "lib/harness.h"

#define ROOT	"/tmp/firstfetch-exempt"
#define NOBODY	65534

/* Parents come first. */
static const char *const groups[] = {
	"/legacy", "/legacy/child", "/legacy2", "/other", "/other/legacy", "/other/legacy/legacy",
};

FIXTURE(group) {
	struct ffx fx;
	struct ffx_step *second;
	char *buf;
};

static const char *file_of(const char *group, const char *file)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), ROOT "%s/%s", group, file);
	return path;
}

/* The module has its list before any of the cgroups exists, as it does at boot. */
FIXTURE_SETUP(group)
{
	ASSERT_EQ(0, ffx_open(&self->fx, 0));
	ASSERT_EQ(0, ff_reload("exempt_cgroups=/none,/legacy"));
	ASSERT_EQ(0, mkdir(ROOT, 0755));
	ASSERT_EQ(0, mount("cgroup2", ROOT, "cgroup2", 0, NULL));
	for (int i = 0; i < ARRAY_SIZE(groups); i++)
		ASSERT_EQ(0, mkdir(file_of(groups[i], ""), 0755));
	self->buf = ff_map(FF_PAGE);
	self->second = ffx_add_race(&self->fx, self->buf);
}

FIXTURE_TEARDOWN_PARENT(group)
{
	for (int i = ARRAY_SIZE(groups); i--;)
		EXPECT_EQ(0, rmdir(file_of(groups[i], "")));
	EXPECT_EQ(0, umount(ROOT));
	EXPECT_EQ(0, rmdir(ROOT));
	EXPECT_EQ(0, ff_unload());
}

static int enter(const char *group)
{
	return ff_write_file(file_of(group, "cgroup.procs"), "0");
}

/* Several calls, since the later ones go by what the first found. */
static bool protected_in(FIXTURE_DATA(group) * self, const char *group)
{
	int replayed = 0;

	if (group && enter(group))
		ff_die("cannot enter %s", group);
	for (int i = 0; i < 4; i++) {
		if (ffx_run(&self->fx))
			ff_die("cannot run the script");
		replayed += ffx_replayed(&self->fx, self->second);
	}
	if (replayed % 4)
		ff_die("only some calls were protected");
	return replayed;
}

TEST_F(group, follows_a_task_that_moves)
{
	EXPECT_TRUE(protected_in(self, ""));
	EXPECT_FALSE(protected_in(self, "/legacy"));
	EXPECT_TRUE(protected_in(self, "/legacy2"));
	EXPECT_FALSE(protected_in(self, "/legacy/child"));
	EXPECT_TRUE(protected_in(self, "/other/legacy"));
}

TEST_F(group, follows_the_list)
{
	EXPECT_TRUE(protected_in(self, "/other/legacy"));
	ASSERT_EQ(0, ff_set("exempt_cgroups", "/other/legacy"));
	EXPECT_FALSE(protected_in(self, NULL));
	EXPECT_TRUE(protected_in(self, "/other"));
	EXPECT_TRUE(protected_in(self, "/legacy"));
	ASSERT_EQ(0, ff_set("exempt_cgroups", ""));
	EXPECT_TRUE(protected_in(self, "/other/legacy"));
}

TEST_F(group, survives_a_restart_of_its_service)
{
	ASSERT_EQ(0, ff_set("exempt_cgroups", "/legacy2"));
	EXPECT_FALSE(protected_in(self, "/legacy2"));
	ASSERT_EQ(0, enter(""));
	ASSERT_EQ(0, rmdir(ROOT "/legacy2"));
	ASSERT_EQ(0, mkdir(ROOT "/legacy2", 0755));
	EXPECT_FALSE(protected_in(self, "/legacy2"));
}

TEST_F(group, beside_an_exempt_call)
{
	ASSERT_EQ(0, ff_set("exempt_syscalls", "acct"));
	EXPECT_TRUE(protected_in(self, "/other"));
	EXPECT_FALSE(protected_in(self, "/legacy"));
	ASSERT_EQ(0, ff_set("exempt_syscalls", "ioctl"));
	EXPECT_FALSE(protected_in(self, "/other"));
}

TEST_F(group, covers_its_requests)
{
	struct iocb iocb = {
		.aio_lio_opcode = IOCB_CMD_PWRITE,
		.aio_fildes = self->fx.fd,
		.aio_buf = (uintptr_t)self->buf,
		.aio_nbytes = 1,
	};
	struct iocb *list = &iocb;
	aio_context_t aio = 0;

	ASSERT_EQ(0, syscall(SYS_io_setup, 4, &aio));
	for (int exempt = 0; exempt < 2; exempt++) {
		ASSERT_EQ(0, enter(exempt ? "/legacy" : "/other"));
		ASSERT_EQ(1, syscall(SYS_io_submit, aio, 1, &list));
		EXPECT_EQ(!exempt, ffx_replayed(&self->fx, self->second));
	}
}

TEST_F(group, a_call_that_has_looked_up_its_cgroup_stays_protected)
{
	ffx_reset(&self->fx);
	memset(self->buf, 'a', 8);
	ffx_add(&self->fx, FFX_COPY, self->buf, 8);
	ffx_settle_and_pause(&self->fx);
	ffx_fill(&self->fx, self->buf, 'b', 8);
	self->second = ffx_add(&self->fx, FFX_COPY, self->buf, 8);
	ffx_start(&self->fx);
	ASSERT_EQ(0, ffx_await(&self->fx));
	ASSERT_EQ(0, enter("/legacy"));
	ASSERT_EQ(0, ffx_go(&self->fx));
	ASSERT_EQ(0, ffx_finish(&self->fx));
	EXPECT_TRUE(ffx_replayed(&self->fx, self->second));
}

TEST_F(group, a_namespace_does_not_move_the_root)
{
	ASSERT_EQ(0, enter("/other"));
	ASSERT_EQ(0, unshare(CLONE_NEWCGROUP));
	EXPECT_TRUE(protected_in(self, "/other/legacy"));
}

TEST_F(group, one_that_a_user_can_enter_is_not_honoured)
{
	static const mode_t modes[] = { 0664, 0646, 0644 };
	int mark = ff_log_mark();

	ASSERT_EQ(0, ff_set("exempt_cgroups", "/other/legacy/legacy"));
	EXPECT_FALSE(protected_in(self, "/other/legacy/legacy"));
	for (int i = 0; i < ARRAY_SIZE(modes); i++) {
		ASSERT_EQ(0, chmod(file_of("/other/legacy", "cgroup.procs"), modes[i]));
		EXPECT_EQ(modes[i] != 0644, protected_in(self, NULL));
	}

	/* Delegated further up, as systemd does for a user's own services. */
	ASSERT_EQ(0, chown(file_of("/other", "cgroup.procs"), NOBODY, NOBODY));
	ASSERT_EQ(0, chown(file_of("/other/legacy/legacy", "cgroup.procs"), NOBODY, NOBODY));
	EXPECT_EQ(1, ff_count(ff_log_since(mark), "\"/other/legacy/legacy\" is not exempt"));
	ASSERT_EQ(0, enter("/other"));
	ASSERT_EQ(0, seteuid(NOBODY));
	EXPECT_TRUE(protected_in(self, "/other/legacy/legacy"));
	ASSERT_EQ(0, seteuid(0));
}

TEST_F(group, one_that_is_delegated_itself_still_needs_root)
{
	ASSERT_EQ(0, chown(file_of("/legacy", "cgroup.procs"), NOBODY, NOBODY));
	ASSERT_EQ(0, chown(file_of("/legacy/child", "cgroup.procs"), NOBODY, NOBODY));
	ASSERT_EQ(0, seteuid(NOBODY));
	EXPECT_EQ(-EACCES, enter("/legacy"));
	ASSERT_EQ(0, seteuid(0));
	ASSERT_EQ(0, enter("/legacy"));
	ASSERT_EQ(0, seteuid(NOBODY));
	EXPECT_FALSE(protected_in(self, "/legacy/child"));
	ASSERT_EQ(0, seteuid(0));
}

TEST_HARNESS_MAIN
