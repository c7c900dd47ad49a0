// SPDX-License-Identifier: GPL-2.0
/*
 * For the shell tests: races the fixture's dedupe shape once, optionally under
 * another task name, and prints what the second fetch saw.
 */
#include <errno.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "lib/lib.h"

int main(int argc, char **argv)
{
	struct ffx fx;
	int ret;

	if (argc > 1 && prctl(PR_SET_NAME, argv[1]))
		ff_die("cannot set the task name");
	ret = ffx_open(&fx, 0) ?: ffx_shape_race(&fx, FFX_SHAPE_DEDUPE);
	if (ret < 0) {
		errno = -ret;
		ff_die("cannot run the shape");
	}
	puts(ret == FFX_CHANGED ? "changed" : "same");
	return 0;
}
