/* SPDX-License-Identifier: GPL-2.0 */
/* The interface to the module that provides double-fetch protection. */
#ifndef _LINUX_FIRSTFETCH_HOOKS_H
#define _LINUX_FIRSTFETCH_HOOKS_H

#include <linux/firstfetch_scope.h>

/* With neither flag, a read takes every byte. */
#define FIRSTFETCH_STRING	0x1	/* stop after a zero byte */
#define FIRSTFETCH_ZEROES	0x2	/* stop after a non-zero byte */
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
	FIRSTFETCH_STREAM,	/* from @copy: read it by firstfetch_task.stream */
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

enum firstfetch_event {
	FIRSTFETCH_RESERVE,	/* an atomic copy follows; fail if it cannot work */
	FIRSTFETCH_UNSTAGE,	/* the page may now be overwritten */
	FIRSTFETCH_END,		/* a scope with FIRSTFETCH_CLEANUP is over */
	FIRSTFETCH_EXIT,	/* the task has a cache, and is exiting */
#ifdef WITH_INSPECT
	FIRSTFETCH_PREPARE,	/* allocate what a tracer's read will need */
#endif
	FIRSTFETCH_SECRET = 5,	/* wipe the scope as it ends; must not sleep */
	FIRSTFETCH_MESSAGE,	/* the next message of a batch begins */
};

/**
 * struct firstfetch_hooks - what a provider implements
 * @read: read up to @n bytes, into @dst unless it is NULL
 * @copy: @read with no flags and a destination
 * @word: the caller has read @val; return the value to use, or an error. To
 *	have the word read through @read instead, which can ask for a page
 *	fault, put its bounds in firstfetch_task.stream and return -EAGAIN.
 * @event: act on @what; return 0 or an error
#ifdef WITH_INSPECT
 * @wrote: optional; as firstfetch_wrote(), in a scope that has started or is
 *	traced, while the provider holds firstfetch_writes_key
 * @holds: optional; whether a monitor may rely on any of these bytes
#endif
 *
 * A hook runs in the task that owns @t, and is never re-entered. It must not
 * wait for user space, so it reads with page faults disabled: its caller
 * takes the fault and calls again. That lets a provider leave at any time.
 */
struct firstfetch_hooks {
	struct firstfetch_result (*read)(void *dst, unsigned long src, size_t n,
					 struct firstfetch_task *t, u32 flags);
	struct firstfetch_result (*copy)(void *dst, unsigned long src, size_t n,
					 struct firstfetch_task *t);
	struct firstfetch_word (*word)(unsigned long src, u64 val, size_t n,
				       struct firstfetch_task *t);
	int (*event)(struct firstfetch_task *t, enum firstfetch_event what,
		     struct page *page);
#ifdef WITH_INSPECT
	void (*wrote)(unsigned long dst, const void *src, size_t n, struct firstfetch_task *t);
	bool (*holds)(unsigned long src, size_t n, struct firstfetch_task *t);
#endif
};

#ifdef WITH_INSPECT
/*
 * While @on, hold firstfetch_tracers_key and firstfetch_writes_key for the
 * provider whenever there is a monitor that could need them. May sleep.
 */
void firstfetch_serve_monitors(bool on);

/* Tracers' reads in a traced scope that could not be passed to the provider. */
extern atomic_long_t firstfetch_missed_reads;

#endif
/* The kernel was booted with firstfetch=off. */
extern bool firstfetch_boot_off;

/**
 * firstfetch_attach() - install the one provider
#ifdef WITH_INSPECT
 * @hooks: its hooks
#else
 * @hooks: its hooks, all four
#endif
 *
 * No new scope opens until the provider sets firstfetch_template. Scopes that
 * an earlier provider left open reach the hooks at once, with a NULL cache.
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
