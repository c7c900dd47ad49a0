// SPDX-License-Identifier: GPL-2.0
/* Looking at the memory that the module allocates. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "watch.h"

void watch_start(struct watch *watch, const char *params)
{
	char digits[9];

	/* Random, because freed memory can hold the secret of an earlier test. */
	snprintf(digits, sizeof(digits), "%08x", arc4random());
	watch->secret = ff_map(WATCH_SIZE);
	for (size_t at = 0; at < WATCH_SIZE; at += 8)
		memcpy(watch->secret + at, digits, 8);

	errno = -(ff_unload() ?: ffx_open(&watch->fx, WATCH_SIZE + FF_PAGE));
	if (errno || ioctl(watch->fx.fd, FFX_IOC_WATCH, 0))
		ff_die("cannot watch allocations");
	errno = -ff_load(params);
	if (errno)
		ff_die("cannot load the module with \"%s\"", params);
}

struct ffx_search watch_search(struct watch *watch)
{
	struct ffx_search search;

	memcpy(&search.needle, watch->secret, sizeof(search.needle));
	if (ioctl(watch->fx.fd, FFX_IOC_SEARCH, &search))
		ff_die("cannot search the module's memory");
	return search;
}
