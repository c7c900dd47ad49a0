/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Races against double fetches that Linux has fixed. Each fix is left in place:
 * it rejects or overwrites a changed value, and the race counts how often it must.
 */
#ifndef FIRSTFETCH_SELFTESTS_HISTORY_H
#define FIRSTFETCH_SELFTESTS_HISTORY_H

#include "lib/lib.h"

/* A kretprobe that shows what a second fetch has put in the kernel's own copy. */
struct probe {
	/* The function and the arguments, as for kprobe_events. */
	const char *definition;
	/* The returns that count, as for an event's filter. */
	const char *filter;
};

struct bug {
	/* As in docs/history.md. */
	const char *name;
	/* What the racing thread changes. */
	const char *field;
	/* Makes a request, and starts @flipper on it. Optional. */
	void (*prepare)(struct ff_flipper *flipper);
	/* Makes one call. Returns false if its result shows that the re-check did not fire. */
	bool (*call)(void);
	/* If there is one, the re-check has fired only if the probe has matched too. */
	struct probe probe;
	/* The fewest calls to make. */
	long calls;
	/* Why the re-check fires with the module too, if it does. */
	const char *exception;
};

struct tally {
	long calls;
	/* The calls in which the fix met a changed value. */
	long fired;
	/* The second fetches that the module found changed, and gave the first value. */
	long long replayed;
};

/* sizes.c */
extern const struct bug bug_dedupe, bug_perf, bug_autofs;
/* sockets.c */
extern const struct bug bug_cmsg_grows, bug_cmsg_shrinks, bug_optlen;
extern const struct bug bug_ethtool_command, bug_ethtool_queue, bug_ethtool_rss;
/* audit.c */
extern const struct bug bug_audit;

/* race.c */

/* Races @bug with the module unloaded, or freshly loaded. Leaves it unloaded. */
struct tally race(const struct bug *bug, bool loaded);
/* What is wrong with these two results of race(), or NULL. */
const char *judge(const struct bug *bug, struct tally without, struct tally with);
/* For a system call's result: whether it failed with @refusal. Only @other may occur besides. */
bool refused(long ret, int refusal, int other);

/* probe.c */

/* Sets the one probe, for this thread alone. */
void probe_set(const struct probe *probe);
/* Whether a return has passed its filter since this was last asked. */
bool probe_matched(void);
/* Dies if the probe has seen fewer returns than there were @calls. */
void probe_remove(long calls);

#endif /* FIRSTFETCH_SELFTESTS_HISTORY_H */
