// SPDX-License-Identifier: GPL-2.0
/* The log line of a call that runs past max_bytes tells an operator what to do. */
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "lib/controls.h"
#include "lib/harness.h"
#include "lib/memory.h"

#define PREFIX "firstfetch: refused a fetch"

FF_FIXTURE(refusal);

/* Everything that was logged from the refusal on. */
static char *refuse_task_called(struct __test_metadata *_metadata, struct ffx *fx, const char *name)
{
	double deadline = ff_now() + FF_PATIENCE;
	struct ffx_step *many = ffx_too_many(fx);
	int mark = ff_log_mark();
	char *line;

	ASSERT_EQ(0, ff_set_num("max_bytes", MIN_MAX_BYTES));
	ASSERT_EQ(0, prctl(PR_SET_NAME, name));
	/* An earlier test may have used up the rate limit for a few seconds. */
	do {
		ASSERT_EQ(0, ffx_run(fx));
		ASSERT_GT(TOO_MANY, many->ret);
		line = strstr(ff_log_since(mark), PREFIX);
	} while (!line && ff_now() < deadline && !usleep(200000));
	ASSERT_NE(NULL, line);
	TH_LOG("%.*s", (int)strcspn(line, "\n\033\r"), line);
	return line;
}

TEST_F(refusal, names_the_task_the_call_and_the_knob)
{
	const char *line = refuse_task_called(_metadata, &self->fx, "greedy-task");

	EXPECT_TRUE(ff_matches(line, "^" PREFIX ".*greedy-task"));
	EXPECT_TRUE(ff_matches(line, "^" PREFIX ".*\\b%d\\b", getpid()));
	EXPECT_TRUE(ff_matches(line, "^" PREFIX ".*\\b(ioctl|(call |" FF_NATIVE ":)%d)\\b", SYS_ioctl));
	EXPECT_TRUE(ff_matches(line, "^" PREFIX ".*\\bmax_bytes\\b"));
}

TEST_F(refusal, task_name_stays_text)
{
	const char *line = refuse_task_called(_metadata, &self->fx, "%s\nX\r\033[2J\x9b\x7f");

	EXPECT_TRUE(ff_matches(line, "^" PREFIX ".*%%s.*\\bmax_bytes\\b"));
	EXPECT_FALSE(ff_matches(line, "^X"));
	for (; *line != '\n'; line++)
		ASSERT_TRUE(isprint((unsigned char)*line));
}

/* Has a call refused, in a task with this @name and @uid, and perhaps its own namespace. */
static void refuse_as(struct ffx *fx, const char *name, uid_t uid, int flags)
{
	pid_t child = must(fork(), "fork");

	if (!child) {
		if (prctl(PR_SET_NAME, name) || setuid(uid) || unshare(flags))
			ff_die("cannot change identity");
		_exit(ffx_run(fx));
	}
	if (ff_wait(child))
		ff_die("%s failed", name);
}

TEST_F(refusal, one_user_does_not_crowd_out_another)
{
	const int times = 200;
	int mark = ff_log_mark();
	const char *log;

	ffx_add(&self->fx, FFX_PAYLOAD, self->buf, FF_PAGE);
	ffx_add(&self->fx, FFX_GET, self->buf, 8);
	/* A new user namespace is no new user. */
	for (int i = 0; i < times; i++)
		refuse_as(&self->fx, "loud", 1234, i % 2 ? CLONE_NEWUSER : 0);
	refuse_as(&self->fx, "quiet", 1235, 0);
	log = ff_log_since(mark);
	EXPECT_EQ(times + 1, ff_stat("refused"));
	EXPECT_LT(0, ff_count(log, "\"loud\""));
	EXPECT_GT(times / 2, ff_count(log, "\"loud\""));
	EXPECT_EQ(1, ff_count(log, "\"quiet\""));
}

TEST_F(refusal, detect_foretells_it)
{
	double deadline = ff_now() + FF_PATIENCE;
	struct ffx_step *many = ffx_too_many(&self->fx);
	long long refused = ff_stat("refused"), foretold = ff_stat("would_refuse");
	int mark = ff_log_mark();
	char *line;

	ASSERT_EQ(0, ff_set_num("max_bytes", MIN_MAX_BYTES));
	ASSERT_EQ(0, ffx_run(&self->fx));
	EXPECT_EQ(refused + 1, ff_stat("refused"));
	EXPECT_EQ(foretold, ff_stat("would_refuse"));

	ASSERT_EQ(0, ff_set("mode", "detect"));
	do {
		ASSERT_EQ(0, ffx_run(&self->fx));
		ASSERT_EQ(TOO_MANY, many->ret);
		ASSERT_EQ(++foretold, ff_stat("would_refuse"));
		line = strstr(ff_log_since(mark), "firstfetch: enforce would refuse a fetch");
	} while (!line && ff_now() < deadline && !usleep(200000));
	ASSERT_NE(NULL, line);
	EXPECT_TRUE(ff_matches(line, "\\bmax_bytes\\b"));
	EXPECT_EQ(refused + 1, ff_stat("refused"));
}

TEST_HARNESS_MAIN
