// SPDX-License-Identifier: GPL-2.0
/*
 * Races the code of CVE-2016-6516, without the module and with it. Fails unless
 * the race is won the first time and lost the second.
 */
#include <stdio.h>
#include <stdlib.h>

#include "history.h"

int main(void)
{
	struct tally without, with;
	const char *fault;

	setlinebuf(stdout);
	puts("Linux's FIDEDUPERANGE fetches a count, checks it, and then fetches the structure");
	puts("that holds it. That was CVE-2016-6516. Its fix overwrites the second value, so a");
	puts("probe looks just before that. A second thread keeps changing the count.\n");

	without = race(&bug_dedupe, false);
	printf("without firstfetch: the count changed in %6ld of %ld calls\n",
	       without.fired, without.calls);
	with = race(&bug_dedupe, true);
	printf("with firstfetch:    the count changed in %6ld of %ld calls\n",
	       with.fired, with.calls);
	printf("\nfirstfetch replayed the first value over %lld changes (stats/changed).\n",
	       with.replayed);

	fault = judge(&bug_dedupe, without, with);
	if (fault)
		fprintf(stderr, "FAILED: %s.\n", fault);
	return fault ? EXIT_FAILURE : EXIT_SUCCESS;
}
