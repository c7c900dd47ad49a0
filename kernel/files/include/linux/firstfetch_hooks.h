/* SPDX-License-Identifier: GPL-2.0 */
/* The interface to the module that provides double-fetch protection. */
#ifndef _LINUX_FIRSTFETCH_HOOKS_H
#define _LINUX_FIRSTFETCH_HOOKS_H

#include <linux/firstfetch_scope.h>

/* With neither flag, a read takes every byte. */
#define FIRSTFETCH_STRING	0x1	/* stop after a zero byte */
#define FIRSTFETCH_ZEROES	0x2	/* stop after a non-zero byte */
#define FIRSTFETCH_SAMPLED	0x10	/* a word, which the destination has as it is now */
#ifdef WITH_INSPECT
/*
 * A monitor's read is held as a copy or refused, which the call never feels. Any
 * read is a tracer's while firstfetch_task.probes is not zero.
 */
#define FIRSTFETCH_TRACER	0x4	/* may have interrupted the allocator */
#define FIRSTFETCH_SUPERVISOR	0x8	/* only what the call is bound to use */
#endif /* WITH_INSPECT */

/* Why a read stopped. */
enum firstfetch_status {
	FIRSTFETCH_DONE,	/* every byte was read */
	FIRSTFETCH_FOUND,	/* the last byte read is the one to stop at */
	FIRSTFETCH_FAULT,	/* the next byte is not resident */
	FIRSTFETCH_REFUSED,	/* the read must fail */
	FIRSTFETCH_BYPASS,	/* not protected: read it as usual */
};

/**
 * struct firstfetch_result - the outcome of a read
 * @len: how many bytes were read
 * @status: why no more were
 */
struct firstfetch_result {
	size_t len;
	enum firstfetch_status status;
};

/**
 * struct firstfetch_hooks - what a provider implements
 * @copy: optional; the quick step of firstfetch_copy()
 * @string: optional; that of firstfetch_string()
 * @word: optional; that of firstfetch_word()
 * @gather: optional; as firstfetch_gather(). Addresses lose their tags by @untag.
 * @read: read up to @n bytes, into @dst unless it is NULL
 * @event: act on @what; return 0 or an error
#ifdef WITH_INSPECT
 * @wrote: optional; as firstfetch_wrote(), in a scope that is used or traced,
 *	while the provider holds firstfetch_writes_key
 * @holds: optional; whether a monitor may rely on any of these bytes
#endif
 *
 * A hook runs in @task with the gate busy, and is never re-entered. It must not
 * wait for user space, so it reads with page faults disabled: the kernel takes
 * the fault and calls again. That lets a provider leave at any time.
 *
 * A quick step ends in one of two ways. It opens the gate and at once returns
 * the accessor's result, or it jumps to one of the functions below. A call will
 * not do, since those functions can sleep for longer than the provider stays.
 */
struct firstfetch_hooks {
	unsigned long (*copy)(void *dst, const void __user *src, unsigned long n,
			      struct task_struct *task);
	long (*string)(void *dst, const void __user *src, unsigned long n,
		       struct task_struct *task);
	u64 (*word)(const void __user *src, u64 val, unsigned long n, struct task_struct *task);
	unsigned long (*gather)(void *dst, const struct iovec *iov, unsigned long skip,
				unsigned long n, unsigned long untag, struct task_struct *task);
	struct firstfetch_result (*read)(void *dst, unsigned long src, unsigned long n,
					 struct task_struct *task, u32 flags);
	int (*event)(struct task_struct *task, u32 what, unsigned long arg);
#ifdef WITH_INSPECT
	void (*wrote)(unsigned long dst, const void *src, unsigned long n,
		      struct task_struct *task);
	bool (*holds)(unsigned long src, unsigned long n, struct task_struct *task);
#endif
};

/* A quick step adds this to the gate if the first byte that it passes on has faulted. */
#define FIRSTFETCH_FAULTED	0x10

/* Make the read through the read hook. */
unsigned long firstfetch_copy_slow(void *dst, const void __user *src, unsigned long n,
				   struct task_struct *task);
long firstfetch_string_slow(void *dst, const void __user *src, unsigned long n,
			    struct task_struct *task);
/* This fails by leaving the gate paused. Rust is sure to jump only if a result is one scalar. */
u64 firstfetch_word_slow(const void __user *src, u64 val, unsigned long n,
			 struct task_struct *task);
/* Make a plain copy of payload that the quick step has recorded. */
unsigned long firstfetch_copy_payload(void *dst, const void __user *src, unsigned long n);

#ifdef WITH_INSPECT
/*
 * While @on, let probes share scopes, and hold firstfetch_tracers_key and
 * firstfetch_writes_key whenever there is a monitor to need them. May sleep.
 */
void firstfetch_serve_monitors(bool on);

/* Tracers' reads in a traced scope that could not be passed to the provider. */
extern atomic_long_t firstfetch_missed_reads;

#endif
/* False if the kernel was booted with firstfetch=off. */
extern bool firstfetch_allowed;

/**
 * firstfetch_attach() - install the one provider
 * @hooks: its hooks
 *
 * Scopes that are open already reach the hooks at once. They have no cache, but
 * may have the flags that an earlier provider gave them.
 *
 * Context: May sleep.
 * Return: 0, or -EBUSY if there is a provider already.
 */
int firstfetch_attach(const struct firstfetch_hooks *hooks);

/**
 * firstfetch_detach() - remove the provider
 *
 * Waits for hooks to return, but not for scopes to end, since a system call
 * can sleep for ever. Afterwards no task runs a hook or refers to a cache, and
 * the provider frees every cache, with whatever its unfinished scopes hold.
 *
 * Context: May sleep.
 */
void firstfetch_detach(void);

#endif /* _LINUX_FIRSTFETCH_HOOKS_H */
