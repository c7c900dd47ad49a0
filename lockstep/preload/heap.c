// SPDX-License-Identifier: GPL-2.0
/*
 * A heap that is dense in the leader and sparse in each follower.
 *
 * A follower leaves a gap after each block, fills gaps and freed blocks with a
 * byte of its own, and is slow to reuse a block. What lies past a block, or in a
 * freed one, thus differs between any two variants.
 *
 * Every block is one of glibc's, at the address that glibc gave. So a library
 * that binds to glibc directly, as under RTLD_DEEPBIND, can free ours, and we
 * can free its.
 *
 * There are no locks. A follower has no threads, and the leader keeps no state.
 */
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "glibc.h"
#include "preload.h"

/* The entry of the auxiliary vector in which src/image.rs puts our number. */
#define AT_VARIANT		0x4c53

#define LEAST_GAP		64
#define MOST_GROWTH		4096
/* Past this size glibc may grow a block in place, and only its start is wiped. */
#define LARGE			(128 << 10)
/* From this size a block starts a page. See allocate(). */
#define PAGED			(16 << 10)
#define QUARANTINE_BLOCKS	1024
#define QUARANTINE_BYTES	(4 << 20)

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

static size_t at_most(size_t limit, size_t size)
{
	return size < limit ? size : limit;
}

/*
 * The last word of a block's room holds the size that was asked for, XORed with
 * its own address. In a block that we did not lay out, it is something else.
 */
static size_t *trailer(void *block)
{
	return (size_t *)((char *)block + glibc_room(block)) - 1;
}

/* The same in every variant, unlike the room. It lags if glibc has grown the block unseen. */
static size_t size_of(void *block)
{
	size_t size = *trailer(block) ^ (uintptr_t)trailer(block);

	return size <= glibc_room(block) - sizeof(size_t) ? size : glibc_room(block);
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
static size_t total(size_t size)
{
	return size > PTRDIFF_MAX ? SIZE_MAX : size + gap_after(size) + sizeof(size_t);
}

static void *set_size(void *block, size_t size)
{
	*trailer(block) = size ^ (uintptr_t)trailer(block);
	return block;
}

static void *lay_out(char *block, size_t size)
{
	if (!block)
		return NULL;
	if (variant())
		poison(block + size, (char *)trailer(block) - block - size);
	return set_size(block, size);
}

/*
 * Programs such as grep cut whole pages out of a buffer, and read as much as
 * those hold. So a buffer must lie alike within its page in every variant.
 */
static void *allocate(size_t alignment, size_t size)
{
	if (size >= PAGED && alignment < PAGE)
		alignment = PAGE;
	return lay_out(alignment ? __libc_memalign(alignment, total(size)) :
				   __libc_malloc(total(size)), size);
}

static bool is_placed(void *block, size_t size)
{
	return size < PAGED || !((uintptr_t)block % PAGE);
}

void *malloc(size_t size)
{
	return allocate(0, size);
}

void *calloc(size_t count, size_t each)
{
	size_t size;
	void *block;

	if (__builtin_mul_overflow(count, each, &size))
		size = SIZE_MAX;
	block = allocate(0, size);
	return block && !glibc_is_mapped(block) ? memset(block, 0, size) : block;
}

void *memalign(size_t alignment, size_t size)
{
	return allocate(alignment, size);
}

static void release_oldest(void)
{
	void *block = quarantine.blocks[quarantine.oldest];

	quarantine.oldest = (quarantine.oldest + 1) % QUARANTINE_BLOCKS;
	quarantine.count--;
	quarantine.bytes -= glibc_room(block);
	__libc_free(block);
}

void free(void *block)
{
	size_t room;

	if (!block || !variant()) {
		__libc_free(block);
		return;
	}
	room = glibc_room(block);
	poison(block, at_most(LARGE, size_of(block)));
	while (quarantine.count == QUARANTINE_BLOCKS ||
	       (quarantine.count && quarantine.bytes + room > QUARANTINE_BYTES))
		release_oldest();
	quarantine.blocks[(quarantine.oldest + quarantine.count++) % QUARANTINE_BLOCKS] = block;
	quarantine.bytes += room;
}

/* The whole room is copied, since a trailer may be left from an earlier block in its place. */
static void *move(void *block, size_t size)
{
	void *moved = allocate(0, size);

	if (moved) {
		memcpy(moved, block, at_most(glibc_room(block), size));
		free(block);
	}
	return moved;
}

void *realloc(void *block, size_t size)
{
	size_t old, spare;

	if (!block)
		return allocate(0, size);
	if (!size) {
		free(block);
		return NULL;
	}
	old = size_of(block);
	if ((!variant() && size < PAGED) || (old > LARGE && size > LARGE)) {
		block = lay_out(__libc_realloc(block, total(size)), size);
		return is_placed(block, size) ? block : move(block, size) ?: block;
	}

	/* Or a buffer that grows by a byte at a time would be copied each time. */
	spare = sizeof(size_t) + variant() * LEAST_GAP;
	if (size >= old && size <= PTRDIFF_MAX && size + spare <= glibc_room(block) &&
	    is_placed(block, size))
		return set_size(block, size);
	return move(block, size);
}

size_t malloc_usable_size(void *block)
{
	return block ? size_of(block) : 0;
}

int posix_memalign(void **result, size_t alignment, size_t size)
{
	bool is_valid = alignment >= sizeof(void *) && !(alignment & (alignment - 1));
	void *block = is_valid ? allocate(alignment, size) : NULL;

	if (!block)
		return is_valid ? ENOMEM : EINVAL;
	*result = block;
	return 0;
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return allocate(alignment, size);
}

void *valloc(size_t size)
{
	return allocate(PAGE, size);
}

void *pvalloc(size_t size)
{
	return allocate(PAGE, size > PTRDIFF_MAX ? size : (size + PAGE - 1) & -PAGE);
}
