/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LINES_H
#define LINES_H

#include <stddef.h>
#include <stdint.h>

/* A set of cache lines. It starts out as zeroes. */
struct lines {
	/* A hash table whose size is a power of two. A slot holds a line's number plus one. */
	uint64_t *slots;
	size_t capacity, count;
};

void add_lines(struct lines *lines, uint64_t address, size_t size);
/* Empties the set, and returns how many lines it had. */
size_t take_lines(struct lines *lines);

#endif /* LINES_H */
