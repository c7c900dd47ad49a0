// SPDX-License-Identifier: GPL-2.0
/*
 * The reads of user memory that sys/user.h declares. They go through untagged
 * addresses and ignore tags, which the kernel checks: see <asm/firstfetch.h>.
 */
#include <linux/uaccess.h>
#include <asm/firstfetch.h>
#include <asm/word-at-a-time.h>

#include "user.h"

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

void ff_deliver(void *dst, const void *src, size_t n)
{
	memcpy(dst, src, n);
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

struct ff_result ff_words_and_keep(void *dst, unsigned long src, size_t n, unsigned long *end,
				   void *slot)
{
	size_t at = 0;

	src = begin(src);
	for (; at + 8 <= n; at += 8)
		keep(u64, at, bytes);
	if (n & 4) {
		keep(u32, at, bytes);
		at += 4;
	}
bytes:
	/* Also finds the very byte at which a wider read faulted. */
	for (; at != n; at++)
		keep(u8, at, out);
out:
	finish();
	*end += at;
	return at == n ? result(n, DONE) : result(at, FAULT);
}

struct ff_result ff_block_and_keep(void *dst, unsigned long src, size_t n, unsigned long *end,
				   void *slot)
{
	size_t done = ff_read(slot, src, n);

	*end += done;
	memcpy(dst, slot, done);
	return done == n ? result(n, DONE) : result(done, FAULT);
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
