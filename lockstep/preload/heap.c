// SPDX-License-Identifier: GPL-2.0
/*
 * A heap that is dense in the leader and sparse in each follower.
 *
 * All variants allocate from glibc, so they make the same system calls. A
 * follower leaves a gap after each block, fills gaps and freed blocks with a
 * byte of its own, and is slow to reuse a block. What lies past a block, or in a
 * freed one, thus differs between any two variants.
 *
 * There are no locks, because the monitor allows no threads.
 */
#include <errno.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "glibc.h"

/* The entry of the auxiliary vector in which src/image.rs puts our number. */
#define AT_VARIANT		0x4c53

#define LEAST_GAP		64
#define MOST_GROWTH		4096
/* Past this size a block may grow in place, and only its start is wiped. */
#define LARGE			(128 << 10)
/* From this size a block starts a page. See place(). */
#define PAGED			(16 << 10)
#define PAGE			4096
#define QUARANTINE_BLOCKS	1024
#define QUARANTINE_BYTES	(4 << 20)

/**
 * struct header - what comes just before each block
 * @size: The bytes that were asked for. It is the usable size in every variant.
 * @front: How far before the block glibc's allocation starts.
 * @gap: The bytes that follow the block.
 */
struct header {
	size_t size;
	uint32_t front;
	uint32_t gap;
};

static struct {
	void *blocks[QUARANTINE_BLOCKS];
	size_t oldest, count, bytes;
} quarantine;

/* 0 in the leader. Other libraries allocate before our constructors would run. */
static unsigned int variant(void)
{
	static int number = -1;

	if (number < 0)
		number = getauxval(AT_VARIANT);
	return number;
}

static struct header *header_of(void *block)
{
	return (struct header *)block - 1;
}

static size_t at_most(size_t limit, size_t size)
{
	return size < limit ? size : limit;
}

static void poison(void *start, size_t size)
{
	memset(start, 0xa0 + variant(), size);
}

static size_t gap_after(size_t size)
{
	size_t growth = at_most(MOST_GROWTH, size / 4);

	/* The leader, too, must have room for realloc() to grow a paged block in. */
	return variant() * (LEAST_GAP + growth) + (size < PAGED ? 0 : growth);
}

/* What to ask glibc for. It refuses SIZE_MAX, with ENOMEM. */
static size_t total(size_t front, size_t size)
{
	if (size > PTRDIFF_MAX || front > UINT32_MAX)
		return SIZE_MAX;
	return front + size + gap_after(size);
}

static void *lay_out(char *base, size_t front, size_t size, size_t gap)
{
	if (!base)
		return NULL;
	*header_of(base + front) = (struct header){ size, front, gap };
	poison(base + front + size, gap);
	return base + front;
}

static void release(void *block)
{
	__libc_free((char *)block - header_of(block)->front);
}

static void release_oldest(void)
{
	void *block = quarantine.blocks[quarantine.oldest];

	quarantine.oldest = (quarantine.oldest + 1) % QUARANTINE_BLOCKS;
	quarantine.count--;
	quarantine.bytes -= header_of(block)->size;
	release(block);
}

static size_t most_front(size_t size)
{
	return size < PAGED ? sizeof(struct header) : PAGE;
}

/*
 * Programs such as grep cut whole pages out of a buffer, and read as much as
 * those hold. So a buffer must lie alike within its page in every variant.
 */
static void *place(char *base, size_t size)
{
	size_t front = most_front(size);

	return lay_out(base, front - (uintptr_t)base % front, size, gap_after(size));
}

void *malloc(size_t size)
{
	return place(__libc_malloc(total(most_front(size), size)), size);
}

void *calloc(size_t count, size_t each)
{
	size_t size;

	if (__builtin_mul_overflow(count, each, &size))
		size = SIZE_MAX;
	return place(__libc_calloc(1, total(most_front(size), size)), size);
}

void *memalign(size_t alignment, size_t size)
{
	size_t front = most_front(size);

	while (front < alignment && front <= UINT32_MAX)
		front *= 2;
	return lay_out(__libc_memalign(front, total(front, size)), front, size, gap_after(size));
}

void free(void *block)
{
	size_t size;

	if (!block)
		return;
	if (!variant()) {
		release(block);
		return;
	}
	size = header_of(block)->size;
	poison(block, at_most(LARGE, size));
	while (quarantine.count == QUARANTINE_BLOCKS ||
	       (quarantine.count && quarantine.bytes + size > QUARANTINE_BYTES))
		release_oldest();
	quarantine.blocks[(quarantine.oldest + quarantine.count++) % QUARANTINE_BLOCKS] = block;
	quarantine.bytes += size;
}

void *realloc(void *block, size_t size)
{
	struct header old;
	size_t room;
	void *moved;
	char *base;

	if (!block)
		return malloc(size);
	if (!size) {
		free(block);
		return NULL;
	}
	old = *header_of(block);
	base = (char *)block - old.front;
	if ((!variant() && size < PAGED) || (old.size > LARGE && size > LARGE))
		return lay_out(__libc_realloc(base, total(old.front, size)), old.front, size,
			       gap_after(size));

	/* Or a buffer that grows by a byte at a time would be copied each time. */
	room = old.size + old.gap;
	if (size >= old.size && size <= room - variant() * LEAST_GAP &&
	    most_front(size) == most_front(old.size))
		return lay_out(base, old.front, size, room - size);

	moved = malloc(size);
	if (moved) {
		memcpy(moved, block, at_most(old.size, size));
		free(block);
	}
	return moved;
}

size_t malloc_usable_size(void *block)
{
	return block ? header_of(block)->size : 0;
}

int posix_memalign(void **result, size_t alignment, size_t size)
{
	bool is_valid = alignment >= sizeof(void *) && !(alignment & (alignment - 1));
	void *block = is_valid ? memalign(alignment, size) : NULL;

	if (!block)
		return is_valid ? ENOMEM : EINVAL;
	*result = block;
	return 0;
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return memalign(alignment, size);
}

void *valloc(size_t size)
{
	return memalign(getpagesize(), size);
}

void *pvalloc(size_t size)
{
	size_t mask = getpagesize() - 1;

	return valloc(size > PTRDIFF_MAX ? size : (size + mask) & ~mask);
}
