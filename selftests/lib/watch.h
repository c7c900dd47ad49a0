/* SPDX-License-Identifier: GPL-2.0 */
/* Looking at the memory that the module allocates. These end the test if they fail. */
#ifndef FIRSTFETCH_SELFTESTS_WATCH_H
#define FIRSTFETCH_SELFTESTS_WATCH_H

#include "lib.h"

struct watch {
	/* Has room for a script that fetches all of @secret. */
	struct ffx fx;
	/* WATCH_SIZE bytes: eight random hexadecimal digits, over and over. */
	char *secret;
};

#define WATCH_SIZE (1024 * 1024)

/* Loads the module afresh with @params, and notes all that it allocates from then on. */
void watch_start(struct watch *watch, const char *params);
/*
 * Searches that memory for a piece of the secret. Call it straight after the
 * call in question: this thread's next fetch may overwrite what that left.
 */
struct ffx_search watch_search(struct watch *watch);

#endif /* FIRSTFETCH_SELFTESTS_WATCH_H */
