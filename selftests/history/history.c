// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: history [NAME...]
 *
 * Races each bug of docs/history.md that a guest can reach, or only those named.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "history.h"

/* The last two leave a hook and auditing on, which would slow the others. */
static const struct bug *const bugs[] = {
#ifdef __x86_64__
	/* These probe _copy_from_user(), which arm64 inlines. */
	&bug_cmsg_grows, &bug_cmsg_shrinks, &bug_perf,
#endif
	&bug_dedupe, &bug_autofs,
	&bug_ethtool_command, &bug_ethtool_queue, &bug_ethtool_rss,
	&bug_optlen, &bug_audit,
};

static const struct bug *find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(bugs); i++)
		if (!strcmp(bugs[i]->name, name))
			return bugs[i];
	errno = EINVAL;
	ff_die("there is no race called \"%s\"", name);
}

static void test(const struct bug *bug)
{
	struct tally without = race(bug, false), with = race(bug, true);
	const char *fault = judge(bug, without, with);

	ksft_print_msg("%s\n", bug->field);
	ksft_print_msg("  without firstfetch: fired in %6ld of %6ld calls\n",
		       without.fired, without.calls);
	ksft_print_msg("  with firstfetch:    fired in %6ld of %6ld calls, %lld changes replayed\n",
		       with.fired, with.calls, with.replayed);
	if (fault || bug->exception)
		ksft_print_msg("  %s\n", fault ?: bug->exception);
	ksft_test_result(!fault, "%s\n", bug->name);
}

int main(int argc, char **argv)
{
	int count = argc > 1 ? argc - 1 : ARRAY_SIZE(bugs);

	ksft_print_header();
	ksft_set_plan(count);
	for (int i = 0; i < count; i++)
		test(argc > 1 ? find(argv[i + 1]) : bugs[i]);
	ksft_finished();
}
