/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LINUX_FIRSTFETCH_TYPES_H
#define _LINUX_FIRSTFETCH_TYPES_H

#include <linux/types.h>

/* Bits of firstfetch_scope.gate. Zero means no scope, or a paused one. */
#define FIRSTFETCH_OPEN		1	/* reads go to the provider */
#define FIRSTFETCH_BUSY		2	/* the provider's code is on the stack */
#define FIRSTFETCH_STREAMING	4	/* firstfetch_task.stream is valid */

/* Bits of firstfetch_scope.ticket. The others are the provider's. */
#define FIRSTFETCH_DEPTH	0x0f	/* number of enclosing started scopes */
#define FIRSTFETCH_STARTED	0x10	/* the provider holds state for it */
#define FIRSTFETCH_CLEANUP	0x20	/* the provider wants FIRSTFETCH_END */
#ifdef WITH_INSPECT
#define FIRSTFETCH_TRACED	0x40	/* probes' reads share this scope */
#define FIRSTFETCH_VOUCHED	0x80	/* a supervisor relies on this scope */
#endif /* WITH_INSPECT */

/* In firstfetch_task.payload: nothing will overwrite the destination. */
#define FIRSTFETCH_STABLE	0x8000000000000000ULL

/**
 * union firstfetch_scope - one operation, usually a system call
 * @ticket: how the provider is to treat it, and how far it has got
 * @gate: whether fetches reach the provider at this moment
 * @word: both, so that one store opens or closes a scope
 */
union firstfetch_scope {
	struct {
		u32 ticket;
		u32 gate;
	};
	u64 word;
};

/**
 * struct firstfetch_stream - payload that may be copied without a hook
 * @next: the address at which the next such copy must start
 * @end: the address that it must not pass
 *
 * Valid while the gate has FIRSTFETCH_STREAMING, which any hook takes away.
 * The word hook also names a word here when it returns -EAGAIN.
 */
struct firstfetch_stream {
	unsigned long next;
	unsigned long end;
};

/**
 * struct firstfetch_task - per-task state, written by that task alone
 * @scope: the innermost scope
 * @payload: size of the payload that the copy in progress is part of, or 0
 * @cache: the provider's; reset to NULL when it detaches
 * @nr: the system call that was dispatched, or -1
 * @ready: set by the provider to do without FIRSTFETCH_RESERVE until a copy fails
#ifdef WITH_INSPECT
 * @probes: how many handlers of probes are running within a traced scope
#endif
 * @stream: set by the provider, and advanced by each copy that uses it
 * @copy: the arguments of the copy hook, kept here to spare saving registers
 */
struct firstfetch_task {
	union firstfetch_scope scope;
	u64 payload;
	void *cache;
	int nr;
	bool ready;
#ifdef WITH_INSPECT
	u8 probes;
#endif
	struct firstfetch_stream stream;
	struct {
		void *dst;
		const void __user *src;
		unsigned long n;
	} copy;
};

#endif /* _LINUX_FIRSTFETCH_TYPES_H */
