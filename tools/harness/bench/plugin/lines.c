// SPDX-License-Identifier: GPL-2.0
/* Counts the distinct cache lines in a series of address ranges. */
#include <err.h>
#include <stdlib.h>

#include "lines.h"

#define LINE_SIZE 64
#define FIRST_CAPACITY 1024
#define GOLDEN_RATIO 0x9e3779b97f4a7c15

static void insert(struct lines *lines, uint64_t key)
{
	size_t mask = lines->capacity - 1, index = (key * GOLDEN_RATIO >> 32) & mask;

	while (lines->slots[index] && lines->slots[index] != key)
		index = (index + 1) & mask;
	lines->count += !lines->slots[index];
	lines->slots[index] = key;
}

static void grow(struct lines *lines)
{
	struct lines larger = { .capacity = lines->capacity * 2 ?: FIRST_CAPACITY };

	larger.slots = calloc(larger.capacity, sizeof(*larger.slots));
	if (!larger.slots)
		err(1, "cannot hold %zu cache lines", lines->count);
	for (size_t i = 0; i < lines->capacity; i++)
		if (lines->slots[i])
			insert(&larger, lines->slots[i]);
	free(lines->slots);
	*lines = larger;
}

void add_lines(struct lines *lines, uint64_t address, size_t size)
{
	uint64_t last = (address + size - 1) / LINE_SIZE;

	for (uint64_t line = address / LINE_SIZE; line <= last; line++) {
		if (lines->count >= lines->capacity / 2)
			grow(lines);
		insert(lines, line + 1);
	}
}

size_t take_lines(struct lines *lines)
{
	size_t count = lines->count;

	free(lines->slots);
	*lines = (struct lines) { };
	return count;
}
