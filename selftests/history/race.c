// SPDX-License-Identifier: GPL-2.0
/* Runs one race, and judges it. */
#include <errno.h>

#include "history.h"

/* On a busy host, a race goes on until the racer has got between the fetches this often. */
#define WINS	20

bool refused(long ret, int refusal, int other)
{
	if (ret < 0 && errno != refusal && errno != other)
		ff_die("the call failed in an unexpected way");
	return ret < 0 && errno == refusal;
}

static void make_calls(const struct bug *bug, struct tally *tally)
{
	for (long i = 0; i < bug->calls; i++) {
		bool fired = bug->call();

		if (bug->probe.definition)
			fired &= probe_matched();
		tally->fired += fired;
	}
	tally->calls += bug->calls;
}

struct tally race(const struct bug *bug, bool loaded)
{
	double deadline = ff_now() + FF_PATIENCE;
	struct ff_flipper flipper;
	struct tally tally = {};

	errno = -(loaded ? ff_reload(NULL) : ff_unload());
	if (errno)
		ff_die("cannot %s firstfetch", loaded ? "load" : "unload");
	if (bug->probe.definition)
		probe_set(&bug->probe);
	if (bug->prepare)
		bug->prepare(&flipper);
	do {
		make_calls(bug, &tally);
		tally.replayed = loaded ? ff_stat("changed") : 0;
	} while ((loaded && !bug->exception ? tally.replayed : tally.fired) < WINS &&
		 ff_now() < deadline);
	if (bug->prepare)
		ff_flipper_stop(&flipper);
	if (bug->probe.definition)
		probe_remove(tally.calls);
	errno = -ff_unload();
	if (errno)
		ff_die("cannot unload firstfetch");
	return tally;
}

const char *judge(const struct bug *bug, struct tally without, struct tally with)
{
	if (with.fired && !bug->exception)
		return "a change got past the module";
	if (!without.fired || !with.replayed)
		return "the racer never got between the fetches; it needs a CPU of its own";
	if (!with.fired && bug->exception)
		return "it is listed as an exception, but never fired with the module";
	return NULL;
}
