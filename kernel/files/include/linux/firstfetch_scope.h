/* SPDX-License-Identifier: GPL-2.0 */
/* Where double-fetch protection begins and ends. */
#ifndef _LINUX_FIRSTFETCH_SCOPE_H
#define _LINUX_FIRSTFETCH_SCOPE_H

#include <linux/firstfetch.h>

#ifdef WITH_INSPECT
#ifdef CONFIG_FIRSTFETCH_INSPECT
/* On while there is a monitor, and the provider wants to prepare each scope for it. */
DECLARE_STATIC_KEY_FALSE(firstfetch_tracers_key);
/* The provider lets probes share any scope. */
extern bool firstfetch_tracing;

/* Whether probes' reads belong to the current scope, even if it is paused. */
static __always_inline bool firstfetch_traced(void)
{
	const union firstfetch_scope *scope = &current->firstfetch.scope;

	return !(scope->gate & FIRSTFETCH_CLOSED) &&
	       (READ_ONCE(firstfetch_tracing) || scope->flags & FIRSTFETCH_TRACED);
}

#define firstfetch_tracers()	static_branch_unlikely(&firstfetch_tracers_key)
long firstfetch_trace(void *dst, const void __user *src, size_t n, bool string, bool may_fault);
#else
#define firstfetch_traced()	false
#define firstfetch_tracers()	false
static inline long firstfetch_trace(void *dst, const void __user *src, size_t n,
				    bool string, bool may_fault)
{
	return -EOPNOTSUPP;
}
#endif

void firstfetch_prepare(void);
/* Opens and prepares the scope of system call @nr, and returns that. */
__cold int firstfetch_open_traced(int nr);
long firstfetch_vouch(void *dst, const void __user *src, size_t n, bool string);

#endif /* WITH_INSPECT */
#ifdef WITH_MAPPED
#ifdef CONFIG_FIRSTFETCH_MAPPED
/* Ends an operation, after which a read of a shared page is no second read. Any context. */
void firstfetch_mapped_end(void);
#else
static inline void firstfetch_mapped_end(void) { }
#endif

#endif /* WITH_MAPPED */
/* The provider sets this to have io_uring work on a copy of each SQE. */
extern bool firstfetch_enforcing;

void __firstfetch_next_message(void);
void __firstfetch_next_request(void);

/**
 * firstfetch_next_message() - begin one of the messages of a batch
 *
 * For a system call whose arguments are independent messages. The provider may
 * forget what the call has fetched so far, unless a monitor relies on it.
 *
 * Context: Task. May sleep.
 */
#define firstfetch_next_message() (firstfetch_active() ? __firstfetch_next_message() : (void)0)

/**
 * firstfetch_next_request() - end this request's scope, and open another
 *
 * For a loop that reports one result to user space and goes on to the next,
 * by which time user space may have reused its buffers.
 *
 * Context: Only within firstfetch_request(). May sleep.
 */
#define firstfetch_next_request() (firstfetch_enabled() ? __firstfetch_next_request() : (void)0)

#ifdef CONFIG_FIRSTFETCH
void firstfetch_end(void);
void firstfetch_exit(void);

/* Tracers can rewrite the registers, so keep the number that really runs. */
static __always_inline void firstfetch_dispatch(int nr)
{
	current->firstfetch.scope.nr = nr;
}

/* Open the scope of system call @nr. The provider hears of it at its first fetch. */
static __always_inline void firstfetch_open(int nr)
{
#ifdef WITH_MAPPED
	firstfetch_mapped_end();
#endif
	WRITE_ONCE(current->firstfetch.scope.word, (u32)nr);
}

/* Close the innermost scope, if there is one. It may have outlived its provider. */
static __always_inline void firstfetch_close(void)
{
	s32 *state = &current->firstfetch.scope.halves[1];

#ifdef WITH_MAPPED
	firstfetch_mapped_end();
#endif
#ifdef GEN_BINARY_RMWcc
	/* Every system call pays for this, and compilers make six instructions of these two. */
	if (unlikely(GEN_BINARY_RMWcc("orl", *state, s, "er", FIRSTFETCH_CLOSED)))
#else
	firstfetch_resume(FIRSTFETCH_CLOSED);
	if (unlikely(READ_ONCE(*state) < 0))
#endif
		firstfetch_end();
}

static inline void firstfetch_fork(struct task_struct *child)
{
	child->firstfetch = (struct firstfetch_task){ .scope.gate = FIRSTFETCH_CLOSED };
}

/* Open the scope of a request, within @depth scopes that have fetched. */
static __always_inline void firstfetch_open_request(u8 depth)
{
	const union firstfetch_scope scope = { .depth = depth };

	WRITE_ONCE(current->firstfetch.scope.halves[1], scope.halves[1]);
}

/* Returns the enclosing scope, which stays on the stack while the request runs. */
static __always_inline u64 firstfetch_nest(void)
{
	union firstfetch_scope outer = { .word = READ_ONCE(current->firstfetch.scope.word) };

	firstfetch_dispatch(-1);
	if (outer.halves[1]) {
		bool used = outer.flags & FIRSTFETCH_USED && !(outer.gate & FIRSTFETCH_CLOSED);

		/* The count saturates, and the provider refuses reads at that depth. */
		firstfetch_open_request(outer.depth + (used && outer.depth < FIRSTFETCH_MAX_DEPTH));
	}
#ifdef WITH_INSPECT
	if (firstfetch_tracers())
		firstfetch_prepare();
#endif
	return outer.word;
}

static __always_inline void firstfetch_unnest(u64 outer)
{
	if (unlikely(current->firstfetch.scope.flags & FIRSTFETCH_CLEANUP))
		firstfetch_end();
	WRITE_ONCE(current->firstfetch.scope.word, outer);
}

/**
 * firstfetch_request() - run one of a batch of operations in its own scope
 * @expr: an expression that runs it
 *
 * For a system call in which the output of one operation can be the input of
 * the next. Fetches within @expr are protected against each other, but not
 * tied to those of the enclosing scope, which keeps what it holds.
 *
 * Context: Task, with or without an enclosing scope. May sleep.
 * Return: the value of @expr.
 */
#define firstfetch_request(expr) ({					\
	u64 __ff_outer = firstfetch_nest();				\
	__auto_type __ff_result = (expr);				\
	firstfetch_unnest(__ff_outer);					\
	__ff_result;							\
})
#else
static inline void firstfetch_open(int nr) { }
static inline void firstfetch_dispatch(int nr) { }
static inline void firstfetch_close(void) { }
static inline void firstfetch_exit(void) { }
static inline void firstfetch_fork(struct task_struct *child) { }
#define firstfetch_request(expr) (expr)
#endif

#endif /* _LINUX_FIRSTFETCH_SCOPE_H */
