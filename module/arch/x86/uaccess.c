// SPDX-License-Identifier: GPL-2.0
/* The reads of user memory that sys/user.h declares. */
#include <linux/mm.h>
#include <linux/uaccess.h>
#include <asm/word-at-a-time.h>

#include "user.h"

#define result(n, how) ((struct ff_result){ .len = (n), .status = FIRSTFETCH_##how })

/* Store @value at offset @at of the destination, which may fault. */
#define store(type, value, at, fault) __put_user_size(value, (type __user *)(dst + (at)), \
						      sizeof(type), fault)

/* Read one @type at offset @at into a register, and store it in both places. */
#define keep(type, at, fault) do {					\
	type __value;							\
									\
	unsafe_get_user_raw(__value, (const type __user *)(src + (at)), fault); \
	*(type *)(slot + (at)) = __value;				\
	store(type, __value, at, fault);				\
} while (0)

/* The same for two words. After a fault, @at is where to go on, so that none is read twice. */
static __always_inline bool keep_pair(void *dst, unsigned long src, void *slot, size_t offset,
				      size_t *at)
{
	keep(u64, offset, first);
	keep(u64, offset + 8, second);
	return true;
first:
	/* Or the compiler would compute the offset on the way to each store. */
	OPTIMIZER_HIDE_VAR(offset);
	*at = offset;
	return false;
second:
	OPTIMIZER_HIDE_VAR(offset);
	*at = offset + 8;
	return false;
}

size_t ff_read(void *dst, unsigned long src, size_t n)
{
	size_t left;

	src = (unsigned long)mask_user_address((const void __user *)src);
	pagefault_disable();
	left = copy_user_generic(dst, (const void *)src, n);
	pagefault_enable();
	return n - left;
}

/* Copies up to a fault at either end, and returns how far it got. No byte is read twice. */
static __always_inline size_t copy_block(void *to, const void *from, size_t n)
{
	size_t left = n / 8;

	asm volatile("1: rep movsq\n2:" _ASM_EXTABLE_UA(1b, 2b)
		     : "+D" (to), "+S" (from), "+c" (left) : : "memory");
	if (likely(!left && !(n % 8)))
		return n;
	/* A word that lies within a page at both ends would only fault again, byte by byte. */
	if (unlikely(left) && max(offset_in_page(to), offset_in_page(from)) <= PAGE_SIZE - 8)
		return round_down(n, 8) - left * 8;
	left = left * 8 + n % 8;
	asm volatile("1: rep movsb\n2:" _ASM_EXTABLE_UA(1b, 2b)
		     : "+D" (to), "+S" (from), "+c" (left) : : "memory");
	return n - left;
}

size_t ff_deliver(void *dst, const void *src, size_t n)
{
	size_t at = 0;

	if (n >= FF_BLOCK_MIN)
		return copy_block(dst, src, n);
	for (; at + 8 <= n; at += 8)
		store(u64, *(const u64 *)(src + at), at, bytes);
	if (n & 4) {
		store(u32, *(const u32 *)(src + at), at, bytes);
		at += 4;
	}
bytes:
	for (; at != n; at++)
		store(u8, *(const u8 *)(src + at), at, out);
out:
	return at;
}

/* Read one @type at offset @at. Unless it has changed, deliver it and be true. */
#define confirm(type, at, fault) ({					\
	type __value;							\
	bool __same;							\
									\
	unsafe_get_user_raw(__value, (const type __user *)(src + (at)), fault); \
	__same = __value == *(const type *)(first + (at));		\
	if (__same)							\
		store(type, __value, at, fault);			\
	__same;								\
})

bool ff_replay(void *dst, unsigned long src, size_t n, const void *first)
{
	size_t at = 0;

	pagefault_disable();
	__uaccess_begin();
	for (; at + 32 <= n; at += 32)
		if (!confirm(u64, at, out) || !confirm(u64, at + 8, out) ||
		    !confirm(u64, at + 16, out) || !confirm(u64, at + 24, out))
			goto out;
	for (; at + 8 <= n; at += 8)
		if (!confirm(u64, at, out))
			goto out;
	if (n & 4) {
		if (!confirm(u32, at, out))
			goto out;
		at += 4;
	}
	while (at != n && confirm(u8, at, out))
		at++;
out:
	user_access_end();
	pagefault_enable();
	return at == n;
}

struct ff_result ff_block_and_keep(void *dst, unsigned long src, size_t n, unsigned long *end,
				   void *slot)
{
	size_t done;

	pagefault_disable();
	__uaccess_begin();
	done = copy_block(slot, (const void *)src, n);
	user_access_end();
	pagefault_enable();
	*end += done;
	done = copy_block(dst, slot, done);
	return likely(done == n) ? result(n, DONE) : result(done, FAULT);
}

struct ff_result ff_words_and_keep(void *dst, unsigned long src, size_t n, unsigned long *end,
				   void *slot)
{
	size_t at = 0;

	pagefault_disable();
	__uaccess_begin();
	if (n & 32) {
		if (!keep_pair(dst, src, slot, 0, &at) || !keep_pair(dst, src, slot, 16, &at))
			goto bytes;
		if (!(n & 31))
			goto done;
		at = 32;
		if (n & 16) {
			if (!keep_pair(dst, src, slot, 32, &at))
				goto bytes;
			at = 48;
		}
	} else if (n & 16) {
		if (!keep_pair(dst, src, slot, 0, &at))
			goto bytes;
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
