// SPDX-License-Identifier: GPL-2.0
/*
 * Temporary files whose names come from getrandom() alone. Some releases of
 * glibc, 2.36 among them, mix in an address, so each variant would choose another.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

#define PLACEHOLDER	"XXXXXX"
#define LETTERS		(sizeof(PLACEHOLDER) - 1)

static const char alphabet[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/* Fills the template in until a name is free. Returns a descriptor, 0 for a directory, or -1. */
static int create(char *template, int suffix, int flags, bool is_directory)
{
	size_t length = strlen(template);
	unsigned char chance[LETTERS];
	int result = -1;
	char *letters;

	if (suffix < 0 || length < LETTERS + suffix ||
	    memcmp(template + length - suffix - LETTERS, PLACEHOLDER, LETTERS)) {
		errno = EINVAL;
		return -1;
	}
	letters = template + length - suffix - LETTERS;
	flags = (flags & ~O_ACCMODE) | O_RDWR | O_CREAT | O_EXCL;

	for (int tries = 0; tries < TMP_MAX && getrandom(chance, LETTERS, 0) > 0; tries++) {
		for (size_t i = 0; i < LETTERS; i++)
			letters[i] = alphabet[chance[i] % (sizeof(alphabet) - 1)];
		result = is_directory ? mkdir(template, 0700) : open(template, flags, 0600);
		if (result >= 0 || errno != EEXIST)
			break;
	}
	return result;
}

char *mkdtemp(char *template)
{
	return create(template, 0, 0, true) ? NULL : template;
}

int mkstemp(char *template)
{
	return create(template, 0, 0, false);
}

int mkostemp(char *template, int flags)
{
	return create(template, 0, flags, false);
}

int mkstemps(char *template, int suffix)
{
	return create(template, suffix, 0, false);
}

int mkostemps(char *template, int suffix, int flags)
{
	return create(template, suffix, flags, false);
}

int mkstemp64(char *template)
{
	return mkstemp(template);
}

int mkostemp64(char *template, int flags)
{
	return mkostemp(template, flags);
}

int mkstemps64(char *template, int suffix)
{
	return mkstemps(template, suffix);
}

int mkostemps64(char *template, int suffix, int flags)
{
	return mkostemps(template, suffix, flags);
}
