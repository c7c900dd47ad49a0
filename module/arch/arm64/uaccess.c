// SPDX-License-Identifier: GPL-2.0
/*
 * The reads of user memory that sys/user.h declares. They go through untagged
 * addresses and ignore tags, which the kernel checks: see <asm/firstfetch.h>.
 */
#include <linux/uaccess.h>
#include <asm/firstfetch.h>
#include <asm/word-at-a-time.h>

#include "user.h"

static_assert(FF_BLOCK_MIN == 64);

#define result(n, how) ((struct ff_result){ .len = (n), .status = FIRSTFETCH_##how })

/* LDTR has the rights of user space, so it needs no window. */
#define load(type, at, fault) ({					\
	type __value;							\
									\
	__raw_get_mem("ldtr", __value, (const type __user *)(src + (at)), fault, U); \
	__value;							\
})

/* Read one @type at offset @at into a register, and store it in both places. */
#define keep(type, at, fault) do {					\
	type __kept = load(type, at, fault);				\
									\
	*(type *)(slot + (at)) = __kept;				\
	*(type *)(dst + (at)) = __kept;					\
} while (0)

/* The same for 16 bytes. The kernel's own macro would spend an instruction on each offset. */
static __always_inline bool keep_pair(void *dst, unsigned long src, void *slot, const int at)
{
	asm goto("1:	ldtr	x9, [%[src], %[at]]\n"
		 "2:	ldtr	x10, [%[src], %[at] + 8]\n"
		 "	stp	x9, x10, [%[slot], %[at]]\n"
		 "	stp	x9, x10, [%[dst], %[at]]\n"
		 "	.subsection 1\n"
		 "3:	b	%l[fault]\n"
		 "	.previous\n"
		 _ASM_EXTABLE_UACCESS(1b, 3b)
		 _ASM_EXTABLE_UACCESS(2b, 3b)
		 : : [src] "r" (src), [slot] "r" (slot), [dst] "r" (dst), [at] "i" (at)
		 : "x9", "x10", "memory" : fault);
	return true;
fault:
	return false;
}

/* Hidden from the compiler, which would rather keep the old pointers and an index. */
#define advance(by) do {						\
	src += (by), slot += (by), dst += (by);				\
	asm("" : "+r" (src), "+r" (slot), "+r" (dst));			\
} while (0)

/* Read one @type at offset @at. Unless it has changed, deliver it and be true. */
#define confirm(type, at, fault) ({					\
	type __now = load(type, at, fault);				\
	bool __same = __now == *(const type *)(first + (at));		\
									\
	if (__same)							\
		*(type *)(dst + (at)) = __now;				\
	__same;								\
})

/* Returns @src, kept out of the kernel's half even under speculation. */
static __always_inline unsigned long begin(unsigned long src)
{
	pagefault_disable();
	firstfetch_ignore_tags(true);
	return (unsigned long)__uaccess_mask_ptr((const void __user *)src);
}

static __always_inline void finish(void)
{
	firstfetch_ignore_tags(false);
	pagefault_enable();
}

size_t ff_read(void *dst, unsigned long src, size_t n)
{
	size_t left = n, before;

	src = begin(src);
	/* The copy can give up well short of a fault, but gets any byte that comes first. */
	do {
		before = left;
		left = __arch_copy_from_user(dst + n - left, (const void __user *)src + n - left,
					     left);
	} while (left && left != before);
	finish();
	return n - left;
}

size_t ff_deliver(void *dst, const void *src, size_t n)
{
	memcpy(dst, src, n);
	return n;
}

bool ff_replay(void *dst, unsigned long src, size_t n, const void *first)
{
	size_t at = 0;

	src = begin(src);
	for (; at + 8 <= n; at += 8)
		if (!confirm(u64, at, out))
			goto out;
	while (at != n && confirm(u8, at, out))
		at++;
out:
	finish();
	return at == n;
}

/* Keeps the last @left of @n bytes, and finds the very byte at which a wider read faulted. */
static __always_inline struct ff_result keep_bytes(void *dst, unsigned long src, size_t n,
						   unsigned long *end, void *slot, size_t left)
{
	size_t at;

	for (at = 0; at != left; at++)
		keep(u8, at, out);
out:
	finish();
	n -= left - at;
	*end += n;
	return at == left ? result(n, DONE) : result(n, FAULT);
}

/* Keeps the last @n % 64 of @n bytes. */
static __always_inline struct ff_result keep_tail(void *dst, unsigned long src, size_t n,
						  unsigned long *end, void *slot)
{
	unsigned long start = src;

	if (n & 32) {
		if (!keep_pair(dst, src, slot, 0) || !keep_pair(dst, src, slot, 16))
			goto bytes;
		if (!(n & 31))
			goto done;
		advance(32);
	}
	if (n & 16) {
		if (!keep_pair(dst, src, slot, 0))
			goto bytes;
		if (!(n & 15))
			goto done;
		advance(16);
	}
	if (n & 8) {
		keep(u64, 0, bytes);
		if (!(n & 7))
			goto done;
		advance(8);
	}
	if (n & 4) {
		keep(u32, 0, bytes);
		advance(4);
	}
	if (n & 3)
		goto bytes;
done:
	finish();
	*end += n;
	return result(n, DONE);
bytes:
	return keep_bytes(dst, src, n, end, slot, n % 64 - (src - start));
}

struct ff_result ff_words_and_keep(void *dst, unsigned long src, size_t n, unsigned long *end,
				   void *slot)
{
	return keep_tail(dst, begin(src), n, end, slot);
}

struct ff_result ff_block_and_keep(void *dst, unsigned long src, size_t n, unsigned long *end,
				   void *slot)
{
	unsigned long stop;

	src = begin(src);
	stop = src + round_down(n, 64);
	do {
		if (!keep_pair(dst, src, slot, 0) || !keep_pair(dst, src, slot, 16) ||
		    !keep_pair(dst, src, slot, 32) || !keep_pair(dst, src, slot, 48))
			goto bytes;
		advance(64);
	} while (src != stop);
	return keep_tail(dst, src, n, end, slot);
bytes:
	return keep_bytes(dst, src, n, end, slot, stop - src + n % 64);
}

struct ff_result ff_string_and_keep(void *dst, unsigned long src, size_t n, unsigned long *end,
				    void *slot)
{
	const struct word_at_a_time constants = WORD_AT_A_TIME_CONSTANTS;
	struct ff_result r = result(n, DONE);
	unsigned long word, zeros;
	size_t at = 0;

	src = begin(src);
	for (; at + 8 <= n; at += 8) {
		word = load(unsigned long, at, bytes);
		*(unsigned long *)(slot + at) = word;
		if (has_zero(word, &zeros, &constants)) {
			/* What follows the NUL is not recorded, so it does not stay. */
			*(unsigned long *)(dst + at) = word & (zeros ^ (zeros - 1));
			r = result(at + __ffs(zeros) / 8 + 1, FOUND);
			goto out;
		}
		*(unsigned long *)(dst + at) = word;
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
	finish();
	*end += r.len;
	return r;
fault:
	r = result(at, FAULT);
	goto out;
}
