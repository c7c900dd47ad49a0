// SPDX-License-Identifier: GPL-2.0
/* Large sources that take little memory. */
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "memory.h"

/* A prime number of pages, so that no power-of-two slip goes unseen. */
#define PATTERN_PERIOD (257 * FF_PAGE)

char *pattern_map(size_t size)
{
	uint64_t *words = ff_map(PATTERN_PERIOD);
	int fd = memfd_create("pattern", MFD_CLOEXEC);
	char *map = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (size_t i = 0; i < PATTERN_PERIOD / sizeof(*words); i++)
		words[i] = (i + 1) * 0x9e3779b97f4a7c15ULL;
	if (map == MAP_FAILED || write(fd, words, PATTERN_PERIOD) != PATTERN_PERIOD)
		ff_die("cannot make a pattern of %zu bytes", size);
	for (size_t at = 0; at < size; at += PATTERN_PERIOD)
		if (mmap(map + at, MIN(size - at, PATTERN_PERIOD), PROT_READ,
			 MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED)
			ff_die("cannot map the pattern");
	munmap(words, PATTERN_PERIOD);
	close(fd);
	return map;
}

struct ffx_step *ffx_too_many(struct ffx *fx)
{
	static const char *pages;

	if (!pages)
		pages = pattern_map(TOO_MANY * FF_PAGE);
	return ffx_scatter(fx, pages, 1, TOO_MANY, FF_PAGE);
}
