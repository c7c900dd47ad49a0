/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LINUX_FIRSTFETCH_TYPES_H
#define _LINUX_FIRSTFETCH_TYPES_H

#include <linux/types.h>

/* firstfetch_scope.gate. Fetches reach the provider only while no bit is set. */
#define FIRSTFETCH_OPEN		0x0
#define FIRSTFETCH_CLOSED	0x1	/* there is no scope, whatever the rest says */
#define FIRSTFETCH_PAUSED	0x2	/* reads see memory as it is */
#define FIRSTFETCH_BUSY		0x4	/* a hook is running */
#define FIRSTFETCH_PADDED	0x8	/* with those two: zero what a copy does not reach */

/* Bits of firstfetch_scope.flags, which the provider sets. The others are its own. */
#define FIRSTFETCH_USED		0x01	/* the cache at this depth is this scope's */
#define FIRSTFETCH_NEEDY	0x02	/* the provider wants FIRSTFETCH_RESERVE */
#ifdef WITH_INSPECT
#define FIRSTFETCH_TRACED	0x04	/* probes' reads share this scope */
#define FIRSTFETCH_VOUCHED	0x08	/* a supervisor relies on this scope */
#endif /* WITH_INSPECT */
#define FIRSTFETCH_CLEANUP	0x80	/* the provider wants FIRSTFETCH_END */

/* The count of nested scopes stops here. */
#define FIRSTFETCH_MAX_DEPTH	15

/* In firstfetch_task.payload: nothing will overwrite the destination. */
#define FIRSTFETCH_STABLE	0x8000000000000000ULL

/**
 * union firstfetch_scope - one operation, usually a system call
 * @nr: the system call that was dispatched, or -1
 * @gate: whether fetches reach the provider at this moment
 * @unused: zero
 * @depth: how many scopes with FIRSTFETCH_USED enclose this one
 * @flags: what the provider has made of it
 * @halves: @nr, and all the rest, which has @gate's bits and is negative with FIRSTFETCH_CLEANUP
 * @word: everything, so that one store opens a scope
 */
union firstfetch_scope {
	struct {
		int nr;
		u8 gate;
		u8 unused;
		u8 depth;
		u8 flags;
	};
	s32 halves[2];
	u64 word;
};

/**
 * struct firstfetch_task - per-task state, written by that task alone
 * @scope: the innermost scope
 * @payload: size of the payload that the copy in progress is part of, or 0
#ifdef WITH_INSPECT
 * @probes: how many handlers of probes are running within a traced scope
#endif
 * @cache: the provider's, for each depth; reset to NULL when it detaches
 */
struct firstfetch_task {
	union firstfetch_scope scope;
	u64 payload;
#ifdef WITH_INSPECT
	u8 probes;
#endif
	void *cache[FIRSTFETCH_MAX_DEPTH + 1];
};

#endif /* _LINUX_FIRSTFETCH_TYPES_H */
