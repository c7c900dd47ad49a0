// SPDX-License-Identifier: GPL-2.0
/*
 * The module's own reads of user memory, which no hook sees. The kernel has
 * checked the addresses. None takes a page fault: the kernel does that once
 * the module is off the stack.
 */
#include <linux/uaccess.h>
#include <asm/word-at-a-time.h>

#include "glue.h"

/* From this size on, two block copies beat storing each word twice. */
#define BLOCK_COPY_MIN 64

#define result(n, how) ((struct ff_result){ .len = (n), .status = FIRSTFETCH_##how })

/* Read one @type at offset @at into a register, and store it in both places. */
#define read_twice(type, at, fault) do {				\
	type __value;							\
									\
	unsafe_get_user_raw(__value, (const type __user *)(src + (at)), fault); \
	*(type *)(slot + (at)) = __value;				\
	*(type *)(dst + (at)) = __value;				\
} while (0)

static __always_inline size_t read_block(void *dst, unsigned long src, size_t n)
{
	size_t left;

	pagefault_disable();
	left = copy_user_generic(dst, (const void *)src, n);
	pagefault_enable();
	return n - left;
}

size_t ff_read(void *dst, unsigned long src, size_t n)
{
	return read_block(dst, src, n);
}

/* memcpy() for 8 bytes or more. Without FSRM, that has no string instruction. */
static __always_inline void copy_words(void *dst, const void *src, size_t n)
{
	size_t words = n / 8;

	*(u64 *)(dst + n - 8) = *(const u64 *)(src + n - 8);
	asm volatile("rep movsq" : "+D" (dst), "+S" (src), "+c" (words) : : "memory");
}

static noinline struct ff_result
read_block_twice(void *dst, unsigned long src, size_t n, struct firstfetch_task *t, void *slot)
{
	size_t done = read_block(slot, src, n);

	if (unlikely(done != n)) {
		memcpy(dst, slot, done);
		return firstfetch_on_fault(t, done, n);
	}
	copy_words(dst, slot, n);
	return result(n, DONE);
}

struct ff_result ff_read_twice(void *dst, unsigned long src, size_t n,
			       struct firstfetch_task *t, void *slot)
{
	size_t at = 0;

	if (n >= BLOCK_COPY_MIN)
		return read_block_twice(dst, src, n, t, slot);

	pagefault_disable();
	__uaccess_begin();
	if (n & 32) {
		read_twice(u64, 0, bytes);
		read_twice(u64, 8, bytes);
		read_twice(u64, 16, bytes);
		read_twice(u64, 24, bytes);
		at = 32;
	}
	if (n & 16) {
		read_twice(u64, at, bytes);
		read_twice(u64, at + 8, bytes);
		at += 16;
	}
	if (n & 8) {
		read_twice(u64, at, bytes);
		at += 8;
	}
	if (n & 4) {
		read_twice(u32, at, bytes);
		at += 4;
	}
bytes:
	/* Also finds the very byte at which a wider read faulted. */
	for (; at != n; at++)
		read_twice(u8, at, fault);
	user_access_end();
	pagefault_enable();
	return result(n, DONE);
fault:
	user_access_end();
	pagefault_enable();
	return firstfetch_on_fault(t, at, n);
}

struct ff_result ff_read_string_twice(void *dst, unsigned long src, size_t n, void *slot,
				      unsigned long *end)
{
	const struct word_at_a_time constants = WORD_AT_A_TIME_CONSTANTS;
	struct ff_result r = result(n, DONE);
	unsigned long word, zeros;
	size_t at = 0;

	pagefault_disable();
	__uaccess_begin();
	for (; at < (n & ~7UL); at += 8) {
		unsafe_get_user_raw(word, (const unsigned long __user *)(src + at), bytes);
		if (has_zero(word, &zeros, &constants)) {
			/* What follows the NUL is not recorded, so it is not delivered. */
			zeros = create_zero_mask(prep_zero_mask(word, zeros, &constants));
			word &= zero_bytemask(zeros);
			*(unsigned long *)(slot + at) = word;
			*(unsigned long *)(dst + at) = word;
			r = result(at + find_zero(zeros) + 1, FOUND);
			goto out;
		}
		*(unsigned long *)(slot + at) = word;
		*(unsigned long *)(dst + at) = word;
	}
bytes:
	for (; at != n; at++) {
		read_twice(u8, at, fault);
		if (!*(u8 *)(slot + at)) {
			r = result(at + 1, FOUND);
			break;
		}
	}
out:
	user_access_end();
	pagefault_enable();
	*end = src + r.len;
	return r;
fault:
	r = result(at, FAULT);
	goto out;
}
