/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Double-fetch protection, as the accessors and their callers see it.
 * Include <linux/uaccess.h> to get this file.
 *
 * A fetch is a read of user memory. A scope is one operation, usually a system
 * call, within which each address keeps the value of its first fetch. The
 * provider is the module that remembers those values. See
 * Documentation/security/firstfetch.rst.
 */
#ifndef _LINUX_FIRSTFETCH_H
#define _LINUX_FIRSTFETCH_H

#include <linux/cleanup.h>
#include <linux/firstfetch_probe.h>
#include <linux/firstfetch_types.h>
#include <linux/jump_label.h>
#include <linux/sched.h>
#include <linux/static_call_types.h>

struct iovec;

/**
 * struct firstfetch_word - the outcome of a get_user()
 * @val: the value to use, or 0 after an error
 * @err: 0 or a negative error
 *
 * Returned by value, so that both members stay in registers.
 */
struct firstfetch_word {
	u64 val;
	long err;
};

/**
 * firstfetch_copy() - copy from user memory, through the provider
 * @dst: where to
 * @src: where from; checked by access_ok(), or masked
 * @n: how many bytes
 *
 * Stands in for raw_copy_from_user() while firstfetch_active(). In an
 * interrupt it is a plain copy.
 *
 * Context: Any. It takes page faults unless they are disabled.
 * Return: the number of bytes that were not copied.
 */
unsigned long firstfetch_copy(void *dst, const void __user *src, unsigned long n);

/**
 * firstfetch_gather() - have many segments of payload recorded at once
 * @dst: where they go
 * @iov: the first segment
 * @skip: how many of its bytes have been copied before
 * @n: how many bytes the caller wants, above 0
 *
 * Call it only while firstfetch_active(). Unless the result is 0, the scope is
 * paused. The caller then copies that many bytes, and calls firstfetch_copied().
 *
 * Return: how many of the bytes have been recorded.
 */
size_t firstfetch_gather(void *dst, const struct iovec *iov, size_t skip, size_t n);

/* Ends the copy of payload that is recorded already. Its last @left bytes did not arrive. */
void firstfetch_copied(size_t left);

/**
 * firstfetch_word() - exchange a value just read for the first one
 * @src: where it was read from
 * @val: what was read
 * @n: its size: 1, 2, 4 or 8
 *
 * get_user() reads first and asks afterwards, so that a bad address faults
 * exactly as it does without a provider. Call it only while firstfetch_active().
 *
 * Context: Any, with user access closed. It may take a page fault unless they
 * are disabled.
 * Return: the value that the scope first fetched from @src, or -EFAULT.
 */
struct firstfetch_word firstfetch_word(const void __user *src, u64 val, size_t n);

/**
 * firstfetch_string() - copy or measure a string, through the provider
 * @dst: where to, or NULL to measure it
 * @src: the string
 * @count: the most bytes to look at, above 0
 *
 * The usual loops read whole words, and so past the end of the string. This
 * fetches the string and its NUL alone, which leaves its neighbours free to
 * change. Measuring a string fetches it, so a later copy finds the same length.
 * Call it only while firstfetch_active().
 *
 * Return: as strncpy_from_user() or, with no @dst, as strnlen_user().
 */
long firstfetch_string(char *dst, const char __user *src, long count);

/**
 * firstfetch_check_zeroed() - check_zeroed_user(), through the provider
 * @src: the first byte
 * @n: how many bytes, above 0
 *
 * Fetches up to and including the first byte that is not zero. Call it only
 * while firstfetch_active().
 *
 * Return: as check_zeroed_user().
 */
int firstfetch_check_zeroed(const void __user *src, size_t n);

/* What the provider hears of, besides reads. */
enum firstfetch_event {
	FIRSTFETCH_RESERVE,	/* an atomic copy follows; fail if it cannot work */
	FIRSTFETCH_UNSTAGE,	/* the page at this address may now be overwritten */
	FIRSTFETCH_SHORT,	/* so many bytes of recorded payload did not arrive */
	FIRSTFETCH_SECRET,	/* wipe the scope as it ends; must not sleep */
	FIRSTFETCH_MESSAGE,	/* the next message of a batch begins */
	FIRSTFETCH_END,		/* a scope with FIRSTFETCH_CLEANUP is over */
	FIRSTFETCH_EXIT,	/* the task is exiting */
#ifdef WITH_INSPECT
	FIRSTFETCH_PREPARE,	/* allocate what a tracer's read will need */
#endif
};

/* Tells the provider of @what, if this is an open scope. Returns its answer, or 0. */
__cold int firstfetch_notify(enum firstfetch_event what, unsigned long arg);

/**
 * firstfetch_reserve() - get ready for a copy with page faults disabled
 *
 * The provider cannot wait for memory in such a copy, and callers retry it for
 * as long as fault_in_readable() succeeds. That function therefore calls this
 * one, which lets the provider allocate, or end the loop.
 *
 * Return: 0, or a negative error if the copy would be refused.
 */
#define firstfetch_reserve()	(firstfetch_needy() ? firstfetch_notify(FIRSTFETCH_RESERVE, 0) : 0)

#ifdef WITH_INSPECT
/*
 * For the hooks of writes, which are usually switched off. Their callers then
 * save no registers for them. Before version 17, clang loses the result of
 * such a function, and bindgen does not know the convention.
 */
#if CONFIG_CLANG_VERSION >= 170000 && !defined(__BINDGEN__)
#define __firstfetch_rare	__preserve_most
#else
#define __firstfetch_rare
#endif

/**
 * firstfetch_wrote() - tell the provider of a write to user memory
 * @dst: where it went
 * @src: what was written; NULL for zeroes; an error pointer if it is not known
 * @n: how many bytes arrived
 *
 * The accessors call it while firstfetch_writes(). It changes nothing that the
 * scope is replayed, or a caller could aim an output at a checked input.
 *
 * Context: Any, with user access closed. It does not sleep.
 */
void firstfetch_wrote(const void __user *dst, const void *src, size_t n);

/* The same, for the first @n bytes of @val. */
__cold __firstfetch_rare void firstfetch_wrote_word(const void __user *dst, u64 val, size_t n);

/* The bytes of the variable @x as such a @val, whatever its type. */
#define firstfetch_bytes_of(x) ({					\
	u64 __ff_bytes = 0;						\
	__builtin_memcpy(&__ff_bytes, (__force const void *)&(x), sizeof(x)); \
	__ff_bytes;							\
})

#ifdef CONFIG_FIRSTFETCH_INSPECT
/* Held by the provider while it wants to hear of writes. */
DECLARE_STATIC_KEY_FALSE(firstfetch_writes_key);

#define firstfetch_writes()	static_branch_unlikely(&firstfetch_writes_key)
#else
#define firstfetch_writes()	false
#endif

#endif /* WITH_INSPECT */
#ifdef CONFIG_FIRSTFETCH
DECLARE_STATIC_KEY_FALSE(firstfetch_key);

/**
 * firstfetch_enabled() - test whether a provider is attached
 *
 * Return: true if the accessors must call their hooks. It is a static branch.
 */
#define firstfetch_enabled()	static_branch_unlikely(&firstfetch_key)

/**
 * firstfetch_active() - test whether the current task's fetches are protected
 *
 * For accessors whose usual code should also run outside a scope.
 *
 * Return: true if a provider is attached, and a scope is open and not paused.
 */
#define firstfetch_active()	\
	(firstfetch_enabled() && likely(current->firstfetch.scope.gate == FIRSTFETCH_OPEN))

#define firstfetch_needy()	\
	(firstfetch_enabled() && current->firstfetch.scope.flags & FIRSTFETCH_NEEDY)

/* Hide the scope from the accessors. Returns what firstfetch_resume() takes. */
static __always_inline u32 firstfetch_pause(void)
{
	u32 gate = current->firstfetch.scope.gate;

	WRITE_ONCE(current->firstfetch.scope.gate, gate | FIRSTFETCH_PAUSED);
	barrier();
	return gate;
}

static __always_inline void firstfetch_resume(u32 gate)
{
	barrier();
	WRITE_ONCE(current->firstfetch.scope.gate, gate);
}

typedef unsigned long firstfetch_copy_fn(void *dst, const void __user *src, unsigned long n,
					 struct task_struct *task);
DECLARE_STATIC_CALL(firstfetch_hook_copy, firstfetch_copy_fn);
__cold unsigned long firstfetch_copy_peek(void *dst, const void __user *src, unsigned long n,
					  u32 gate);

/* firstfetch_copy(), inline. @gate is FIRSTFETCH_BUSY, and may add FIRSTFETCH_PADDED. */
static __always_inline unsigned long
__firstfetch_copy(void *dst, const void __user *src, unsigned long n, u32 gate)
{
	if (unlikely(!in_task()))
		return firstfetch_copy_peek(dst, src, n, gate);
	firstfetch_resume(gate);
	barrier();
	return static_call(firstfetch_hook_copy)(dst, src, n, current);
}

static __always_inline void firstfetch_set_payload(u64 payload)
{
	current->firstfetch.payload = payload;
}
#else
#define firstfetch_enabled()	false
#define firstfetch_active()	false
#define firstfetch_needy()	false
static inline u32 firstfetch_pause(void) { return 0; }
static inline void firstfetch_resume(u32 gate) { }
static inline void firstfetch_set_payload(u64 payload) { }
#define __firstfetch_copy(dst, src, n, gate)	(n)
#endif

/* guard(firstfetch_fresh)() is firstfetch_fresh() for the rest of a block. */
DEFINE_LOCK_GUARD_0(firstfetch_fresh, _T->gate = firstfetch_pause(),
		    firstfetch_resume(_T->gate), u32 gate)

/**
 * firstfetch_fresh() - read user memory as it is now
 * @expr: an expression that reads it
 *
 * Reads within @expr are neither replayed nor remembered. Code needs this if
 * it polls user memory, or reads back what the kernel wrote there. Each use is
 * an exception to the protection, so give the reason in a comment.
 *
 * Context: Any. Uses may nest.
 * Return: the value of @expr.
 */
#define firstfetch_fresh(expr) ({					\
	u32 __ff_gate = firstfetch_pause();				\
	__auto_type __ff_fresh = (expr);				\
	firstfetch_resume(__ff_gate);					\
	__ff_fresh;							\
})

/**
 * firstfetch_payload() - copy data that the kernel only passes on
 * @size: the size of the whole payload, or of what is left of it
 * @copy: an expression that copies all or part of it
 *
 * The caller promises that no decision rests on two copies of these bytes
 * being equal. The provider may then keep only their addresses, which saves a
 * second copy, and does not take a buffer that is sent twice for a bug. Code
 * is correct without this mark.
 *
 * Context: Task. Uses do not nest.
 * Return: the value of @copy.
 */
#define firstfetch_payload(size, copy) ({				\
	firstfetch_set_payload(size);					\
	__auto_type __ff_copied = (copy);				\
	firstfetch_set_payload(0);					\
	__ff_copied;							\
})

/**
 * firstfetch_payload_stable() - copy payload into a page that will not change
 * @size: as for firstfetch_payload()
 * @copy: an expression that copies into a refcounted page
 *
 * The caller also promises that the copied bytes stay as they are while anyone
 * holds a reference to the page. The provider may then take one, and replay
 * from the page. Call firstfetch_unstage() before giving up on any of them.
 *
 * Return: the value of @copy.
 */
#define firstfetch_payload_stable(size, copy)				\
	firstfetch_payload((size) | FIRSTFETCH_STABLE, copy)

/**
 * firstfetch_unstage() - take back the promise of firstfetch_payload_stable()
 * @page: the page whose bytes may be overwritten, say after a short copy
 *
 * Context: The scope that made the copy. The caller includes <linux/mm.h>.
 */
#define firstfetch_unstage(page) ((void)(firstfetch_enabled() &&		\
	firstfetch_notify(FIRSTFETCH_UNSTAGE, (unsigned long)page_address(page))))

/**
 * firstfetch_secret() - say that this scope fetches key material
 *
 * The provider's copy of a key would outlive the one that the kernel wipes.
 * After this call it wipes all that it holds for the scope, whether fetched
 * earlier or later, when the scope ends. kfree_sensitive() and
 * kvfree_sensitive() imply it.
 *
 * Context: Any. It does not sleep, and does nothing outside a scope.
 */
#define firstfetch_secret() \
	((void)(firstfetch_enabled() && firstfetch_notify(FIRSTFETCH_SECRET, 0)))

#endif /* _LINUX_FIRSTFETCH_H */
