// SPDX-License-Identifier: GPL-2.0
/* The bytes that a call sends, or the room in which it receives them. */
#include <stdlib.h>
#include <string.h>

#include "calls.h"

struct iovec *parts;
char *expected, *scratch;

/* Each part is a block of the heap, as a program's is: not aligned to a page, and on its own. */
void make_parts(void)
{
	expected = touched_buffer(total);
	scratch = touched_buffer(total);
	for (size_t i = 0; i < total; i++)
		expected[i] = 'a' + i % 23;

	parts = calloc(count, sizeof(*parts));
	check(parts);
	for (size_t i = 0; i < count; i++) {
		parts[i] = (struct iovec) { malloc(size), size };
		check(parts[i].iov_base);
		memcpy(parts[i].iov_base, expected + i * size, size);
	}
}

/*
 * Replaces the parts with a random half of twice as many blocks. They then have uneven gaps
 * and no order, and the array that lists them lies in their midst. The seed is always the same.
 */
void scatter_parts(void)
{
	char **blocks = calloc(2 * count, sizeof(*blocks));

	check(blocks);
	for (size_t i = 0; i < 2 * count; i++) {
		if (i == count)
			parts = calloc(count, sizeof(*parts));
		blocks[i] = malloc(size);
		check(parts && blocks[i]);
	}
	srandom(1);
	for (size_t i = 0; i < count; i++) {
		size_t left = 2 * count - i, chosen = random() % left;

		parts[i] = (struct iovec) { blocks[chosen], size };
		blocks[chosen] = blocks[left - 1];
		memcpy(parts[i].iov_base, expected + i * size, size);
	}
	free(blocks);
}

/* For calls that receive. Clears the parts, so that the next batch must fill them again. */
void verify_parts(void)
{
	for (size_t i = 0; i < count; i++) {
		check(!memcmp(parts[i].iov_base, expected + i * size, size));
		memset(parts[i].iov_base, 0, size);
	}
}
