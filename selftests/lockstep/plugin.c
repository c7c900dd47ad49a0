// SPDX-License-Identifier: GPL-2.0
/* A library that lockstep_sound loads with RTLD_DEEPBIND. */
#include <stdlib.h>

void *resize(void *block, size_t size)
{
	if (size)
		return realloc(block, size);
	free(block);
	return NULL;
}
