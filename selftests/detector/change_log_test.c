// SPDX-License-Identifier: GPL-2.0
/* With the default knobs, a race leaves a line in the log that says whose it was. */
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/controls.h"
#include "lib/harness.h"
#include "lib/memory.h"

#define PREFIX "firstfetch: memory changed between two fetches in "

FF_FIXTURE(change_log);

/* Races the dedupe shape @times, as a task of this @name, @uid and @cgroup. Returns its pid. */
static pid_t race_as(struct ffx *fx, const char *name, uid_t uid, const struct cgroup *cgroup,
		     int times)
{
	pid_t pid = cgroup_fork(cgroup);

	if (!pid) {
		must(prctl(PR_SET_NAME, name) || setuid(uid) ? -1 : 0, "cannot change identity");
		while (times--)
			if (ffx_shape_race(fx, FFX_SHAPE_DEDUPE) != FFX_SAME)
				_exit(1);
		_exit(0);
	}
	if (ff_wait(pid))
		ff_die("the race was not stopped");
	return pid;
}

TEST_F(change_log, names_the_task_the_user_the_cgroup_the_call_and_the_site)
{
	int mark = ff_log_mark();
	struct cgroup cgroup;
	const char *log;

	cgroup_create(&cgroup);
	race_as(&self->fx, "racer", 1234, &cgroup, 1);
	cgroup_destroy(&cgroup);
	log = ff_log_since(mark);
	EXPECT_TRUE(ff_matches(log, "^" PREFIX "ioctl \\(" FF_NATIVE ":%d\\), pid [0-9]+ \"racer\", ",
			       SYS_ioctl));
	EXPECT_TRUE(ff_matches(log, "^" PREFIX ".*, uid 1234, at %s\\+0x.*, cgroup \"%s\"$",
			       ffx_shapes[FFX_SHAPE_DEDUPE].second, strrchr(cgroup.path, '/')))
		TH_LOG("%s", log);
	EXPECT_EQ(1, ff_count(log, PREFIX));
	EXPECT_EQ(0, ff_count(log, "BUG"));
}

TEST_F(change_log, names_stay_text)
{
	int mark = ff_log_mark();
	struct cgroup outer, inner;
	const char *line;

	cgroup_create(&outer);
	inner = outer;
	strcat(inner.path, "/BUG: \"\033[2J");
	ASSERT_EQ(0, mkdir(inner.path, 0700));
	race_as(&self->fx, "%s\nBUG: x\x9b", 1234, &inner, 1);
	ASSERT_EQ(0, cgroup_remove(&inner));
	cgroup_destroy(&outer);

	line = strstr(ff_log_since(mark), PREFIX);
	ASSERT_NE(NULL, line);
	EXPECT_EQ(0, ff_count(line, "BUG"));
	EXPECT_TRUE(ff_matches(line, "^" PREFIX "[^\"]*\"%%s[^\"]*\"[^\"]*cgroup \"[^\"]*J\"$"));
	for (; *line != '\n'; line++)
		ASSERT_TRUE(isprint((unsigned char)*line));
}

TEST_F(change_log, is_limited_for_each_user)
{
	const int times = 100;
	int mark = ff_log_mark();
	struct cgroup cgroup;
	const char *log;

	cgroup_create(&cgroup);
	race_as(&self->fx, "loud", 1234, &cgroup, times);
	race_as(&self->fx, "quiet", 1235, &cgroup, 1);
	cgroup_destroy(&cgroup);
	log = ff_log_since(mark);
	EXPECT_EQ(times + 1, ff_stat("changed"));
	EXPECT_LT(0, ff_count(log, "\"loud\""));
	EXPECT_GT(times, ff_count(log, "\"loud\""));
	EXPECT_EQ(1, ff_count(log, "\"quiet\""));
}

TEST_F(change_log, tells_of_a_change_that_only_a_monitor_saw)
{
	int mark = ff_log_mark();
	struct ffx monitor;

	ASSERT_EQ(0, ff_set("tracers", "on"));
	ASSERT_EQ(0, ffx_open(&monitor, 0));
	ASSERT_EQ(0, ioctl(monitor.fd, FFX_IOC_MONITOR, &(struct ffx_attach){ FFX_AT_SYS_EXIT }));
	ffx_add(&self->fx, FFX_COPY, self->buf, 8);
	ffx_fill(&self->fx, self->buf, 'b', 8);
	ffx_add(&monitor, FFX_COPY_INATOMIC, self->buf, 8)->arg = SYS_ioctl;
	ASSERT_EQ(0, ffx_run(&self->fx));
	EXPECT_TRUE(ff_matches(ff_log_since(mark), "^" PREFIX "ioctl.*pid %d .* at a monitor's read",
			       getpid()));
}

TEST_F(change_log, says_nothing_of_a_calm_double_fetch)
{
	int mark = ff_log_mark();

	ASSERT_EQ(FFX_SAME, ffx_shape_calm(&self->fx, FFX_SHAPE_DEDUPE));
	EXPECT_EQ(0, ff_count(ff_log_since(mark), PREFIX));
}

TEST_HARNESS_MAIN
