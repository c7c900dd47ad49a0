// SPDX-License-Identifier: GPL-2.0
/*
 * Races a driver that has the bug of CVE-2016-6516, without the module and
 * with it. Fails unless the race is won the first time and lost the second.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/lib.h"

#define CALLS 1000000

/* Returns the number of calls in which the driver saw the count change. */
static long race(struct ffx *fx)
{
	struct ffx_dedupe request = { .count = 1 };
	struct ff_flipper flipper;
	long changed = 0;

	ff_flipper_start(&flipper, &request.count, sizeof(request.count), 1, 8);
	for (long i = 0; i < CALLS; i++) {
		int ret = ioctl(fx->fd, FFX_IOC_SHAPE(FFX_SHAPE_DEDUPE), &request);

		if (ret < 0)
			ff_die("call %ld failed", i);
		changed += ret == FFX_CHANGED;
	}
	ff_flipper_stop(&flipper);
	return changed;
}

static void must(int err, const char *what)
{
	errno = -err;
	if (err)
		ff_die("cannot %s", what);
}

int main(void)
{
	long unprotected, protected;
	long long replayed;
	struct ffx fx;

	setlinebuf(stdout);
	must(ff_unload(), "unload firstfetch");
	must(ffx_open(&fx, 0), "open " FFX_DEVICE);

	puts("A driver fetches a count, checks it, then fetches the structure that holds it,");
	puts("as in CVE-2016-6516. A second thread keeps changing the count.\n");

	unprotected = race(&fx);
	printf("without firstfetch: the count changed in %7ld of %d calls\n", unprotected, CALLS);

	must(ff_load(NULL), "load firstfetch");
	protected = race(&fx);
	replayed = ff_stat("changed");
	must(ff_unload(), "unload firstfetch");
	printf("with firstfetch:    the count changed in %7ld of %d calls\n", protected, CALLS);
	printf("\nfirstfetch replayed the first value over %lld changes (stats/changed).\n",
	       replayed);

	if (protected) {
		fputs("FAILED: a change got past the module.\n", stderr);
		return EXIT_FAILURE;
	}
	if (!unprotected || !replayed) {
		fputs("FAILED: the second thread never got between the fetches; it needs a CPU of its own.\n",
		      stderr);
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
