// SPDX-License-Identifier: GPL-2.0
/* For the shell tests: makes one call that enforce refuses. */
#include "lib/lib.h"

int main(void)
{
	char *buf = ff_map(2 * FF_PAGE);
	struct ffx fx;

	if (ffx_open(&fx, 0))
		ff_die("cannot open the fixture");
	ffx_add(&fx, FFX_PAYLOAD, buf, 2 * FF_PAGE);
	ffx_add(&fx, FFX_COPY, buf, 8);
	return !!ffx_run(&fx);
}
