// SPDX-License-Identifier: GPL-2.0
/*
 * Takes the variable that loaded this library out of the environment, so that
 * the program sees only what it was given. src/image.rs adds it at each exec.
 */
#include <string.h>

#include "preload.h"

#define OURS	"LD_PRELOAD=/proc/lockstep/preload.so:"

bool has_other_preloads;

static void __attribute__((constructor)) hide(int argc, char **argv, char **environment)
{
	char **kept = environment;

	(void)argc;
	(void)argv;
	for (; *environment; environment++) {
		if (strncmp(*environment, OURS, strlen(OURS)))
			*kept++ = *environment;
		else
			has_other_preloads = (*environment)[strlen(OURS)];
	}
	*kept = NULL;
}
