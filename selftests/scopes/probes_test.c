// SPDX-License-Identifier: GPL-2.0
/* What ftrace reads of user memory during a system call stays out of its cache. */
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/harness.h"

#define CALLS		100
#define TRACEFS		"/sys/kernel/tracing"
#define INSTANCE	"instances/firstfetch_probes"
#define PROBE		"firstfetch_probes/path"
#define DEFINITION	"e:" PROBE " syscalls.sys_enter_faccessat path=+0($filename):ustring"

FIXTURE(probes) {
	char trace[4 * FF_PAGE];
};

FIXTURE_SETUP(probes)
{
	char pid[16];

	ASSERT_EQ(0, ff_reload(NULL));
	if (access(TRACEFS "/trace", F_OK))
		ASSERT_EQ(0, mount("tracefs", TRACEFS, "tracefs", 0, NULL));
	ASSERT_EQ(0, mkdir(TRACEFS "/" INSTANCE, 0700));
	ASSERT_EQ(0, ff_write_file(TRACEFS "/dynamic_events", DEFINITION));
	ASSERT_EQ(0, chdir(TRACEFS "/" INSTANCE));
	snprintf(pid, sizeof(pid), "%d", getpid());
	ASSERT_EQ(0, ff_write_file("set_event_pid", pid));
}

FIXTURE_TEARDOWN_PARENT(probes)
{
	/* ftrace leaks the trigger of an event probe that is still on when its instance goes. */
	EXPECT_EQ(0, ff_write_file(TRACEFS "/" INSTANCE "/events/" PROBE "/enable", "0"));
	EXPECT_EQ(0, rmdir(TRACEFS "/" INSTANCE));
	EXPECT_EQ(0, ff_write_file(TRACEFS "/dynamic_events", "-:" PROBE));
	EXPECT_EQ(0, ff_unload());
}

/* The probe measures and copies the path before the call fetches it. */
TEST_F(probes, string_argument)
{
	char path[] = "/no/such/file";
	long long before;

	ASSERT_EQ(0, ff_write_file("events/" PROBE "/enable", "1"));
	before = ff_baseline("double_fetches");
	for (int i = 0; i < CALLS; i++)
		ASSERT_EQ(-1, syscall(SYS_faccessat, AT_FDCWD, path, F_OK));
	EXPECT_GT(before + CALLS, ff_stat("double_fetches"));

	ASSERT_LT(0, ff_read_file("trace", self->trace, sizeof(self->trace)));
	EXPECT_NE(NULL, strstr(self->trace, "path=\"/no/such/file\""));
}

TEST_F(probes, user_stack_trace)
{
	struct ff_frame frame = { .caller = 0x12345678 };
	long long before;

	ASSERT_EQ(0, ff_write_file("options/userstacktrace", "1"));
	ASSERT_EQ(0, ff_write_file("events/syscalls/sys_enter_getppid/enable", "1"));
	before = ff_baseline("fetches");
	for (int i = 0; i < CALLS; i++)
		ff_syscall_in_frame(SYS_getppid, 0, 0, &frame);
	EXPECT_GT(before + CALLS, ff_stat("fetches"));

	ASSERT_LT(0, ff_read_file("trace", self->trace, sizeof(self->trace)));
	EXPECT_NE(NULL, strstr(self->trace, "12345678>"));
}

TEST_HARNESS_MAIN
