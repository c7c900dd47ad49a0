// SPDX-License-Identifier: GPL-2.0
/* The reads of user memory that sys/user.h declares. */
#include <linux/uaccess.h>
#include <asm/word-at-a-time.h>

#include "user.h"

#define result(n, how) ((struct ff_result){ .len = (n), .status = FIRSTFETCH_##how })

/* Read one @type at offset @at into a register, and store it in both places. */
#define keep(type, at, fault) do {					\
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
	return read_block(dst, (unsigned long)mask_user_address((const void __user *)src), n);
}

/* memcpy() for 8 bytes or more. Without FSRM, that has no string instruction. */
static __always_inline void copy_words(void *dst, const void *src, size_t n)
{
	size_t words = n / 8;

	*(u64 *)(dst + n - 8) = *(const u64 *)(src + n - 8);
	asm volatile("rep movsq" : "+D" (dst), "+S" (src), "+c" (words) : : "memory");
}

void ff_deliver(void *dst, const void *src, size_t n)
{
	if (n < FF_BLOCK_MIN)
		memcpy(dst, src, n);
	else
		copy_words(dst, src, n);
}

/* Read one @type at offset @at. Unless it has changed, deliver it and be true. */
#define confirm(type, at, fault) ({					\
	type __value;							\
	bool __same;							\
									\
	unsafe_get_user_raw(__value, (const type __user *)(src + (at)), fault); \
	__same = __value == *(const type *)(first + (at));		\
	if (__same)							\
		*(type *)(dst + (at)) = __value;			\
	__same;								\
})

bool ff_replay(void *dst, unsigned long src, size_t n, const void *first)
{
	bool same = false;
	size_t at = 0;

	pagefault_disable();
	__uaccess_begin();
	if (n < 8) {
		while (at != n && confirm(u8, at, out))
			at++;
		same = at == n;
		goto out;
	}
	for (n -= 8; at + 24 < n; at += 32)
		if (!confirm(u64, at, out) || !confirm(u64, at + 8, out) ||
		    !confirm(u64, at + 16, out) || !confirm(u64, at + 24, out))
			goto out;
	for (; at < n; at += 8)
		if (!confirm(u64, at, out))
			goto out;
	/* The last word may overlap the one before. */
	same = confirm(u64, n, out);
out:
	user_access_end();
	pagefault_enable();
	return same;
}

/* Finds the very byte at which a block faults. */
static noinline struct ff_result keep_prefix(void *dst, unsigned long src, size_t n,
					     unsigned long *end, void *slot)
{
	size_t done = read_block(slot, src, n);

	*end += done;
	memcpy(dst, slot, done);
	return done == n ? result(n, DONE) : result(done, FAULT);
}

struct ff_result ff_block_and_keep(void *dst, unsigned long src, size_t n, unsigned long *end,
				   void *slot)
{
	unsigned long from = src;
	size_t words = n / 8;
	void *to = slot;

	pagefault_disable();
	__uaccess_begin();
	asm volatile("1: rep movsq\n2:" _ASM_EXTABLE_UA(1b, 2b)
		     : "+D" (to), "+S" (from), "+c" (words) : : "memory");
	if (unlikely(words))
		goto fault;
	/* This overlaps the words before it. Only what stays in the slot is delivered. */
	unsafe_get_user_raw(*(u64 *)(slot + n - 8), (const u64 __user *)(src + n - 8), fault);
	user_access_end();
	pagefault_enable();
	*end += n;
	copy_words(dst, slot, n);
	return result(n, DONE);
fault:
	user_access_end();
	pagefault_enable();
	return keep_prefix(dst, src, n, end, slot);
}

struct ff_result ff_words_and_keep(void *dst, unsigned long src, size_t n, unsigned long *end,
				   void *slot)
{
	size_t at = 0;

	pagefault_disable();
	__uaccess_begin();
	if (n & 32) {
		keep(u64, 0, bytes);
		keep(u64, 8, bytes);
		keep(u64, 16, bytes);
		keep(u64, 24, bytes);
		if (!(n & 31))
			goto done;
		at = 32;
		if (n & 16) {
			keep(u64, 32, bytes);
			keep(u64, 40, bytes);
			at = 48;
		}
	} else if (n & 16) {
		keep(u64, 0, bytes);
		keep(u64, 8, bytes);
		if (!(n & 15))
			goto done;
		at = 16;
	}
	if (n & 8) {
		keep(u64, at, bytes);
		if (!(n & 7))
			goto done;
		at += 8;
	}
	if (n & 4) {
		keep(u32, at, bytes);
		at += 4;
	}
bytes:
	/* Also finds the very byte at which a wider read faulted. */
	for (; at != n; at++)
		keep(u8, at, fault);
done:
	user_access_end();
	pagefault_enable();
	*end += n;
	return result(n, DONE);
fault:
	user_access_end();
	pagefault_enable();
	*end += at;
	return result(at, FAULT);
}

/* has_zero(), with its constants left in memory: they would cost four saved registers. */
static __always_inline bool find_zeros(unsigned long word, unsigned long *zeros)
{
	static const struct word_at_a_time constants = WORD_AT_A_TIME_CONSTANTS;
	unsigned long bits = word;
	bool any;

	asm("sub %[ones], %[bits]\n\t"
	    "not %[word]\n\t"
	    "and %[word], %[bits]\n\t"
	    "and %[highs], %[bits]"
	    : [bits] "+&r" (bits), [word] "+&r" (word), "=@ccnz" (any)
	    : [ones] "m" (constants.one_bits), [highs] "m" (constants.high_bits));
	*zeros = bits;
	return any;
}

struct ff_result ff_string_and_keep(void *dst, unsigned long src, size_t n, unsigned long *end,
				    void *slot)
{
	struct ff_result r = result(n, DONE);
	unsigned long word, zeros;
	size_t at = 0;

	pagefault_disable();
	__uaccess_begin();
	for (; at + 8 <= n; at += 8) {
		unsafe_get_user_raw(word, (const unsigned long __user *)(src + at), bytes);
		*(unsigned long *)(slot + at) = word;
		*(unsigned long *)(dst + at) = word;
		if (find_zeros(word, &zeros)) {
			/* Taking it back from the slot saves the loop a register. */
			word = READ_ONCE(*(unsigned long *)(slot + at));
			/* What follows the NUL is not recorded, so it does not stay. */
			*(unsigned long *)(dst + at) = word & (zeros ^ (zeros - 1));
			r = result(at + __ffs(zeros) / 8 + 1, FOUND);
			goto out;
		}
	}
bytes:
	for (; at != n; at++) {
		keep(u8, at, fault);
		if (!*(u8 *)(slot + at)) {
			r = result(at + 1, FOUND);
			break;
		}
	}
out:
	user_access_end();
	pagefault_enable();
	*end += r.len;
	return r;
fault:
	r = result(at, FAULT);
	goto out;
}
