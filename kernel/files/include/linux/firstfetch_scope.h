/* SPDX-License-Identifier: GPL-2.0 */
/* Where double-fetch protection begins and ends. */
#ifndef _LINUX_FIRSTFETCH_SCOPE_H
#define _LINUX_FIRSTFETCH_SCOPE_H

#include <linux/firstfetch.h>

#ifdef WITH_INSPECT
#ifdef CONFIG_FIRSTFETCH_INSPECT
/* Held by the provider while it opens scopes with FIRSTFETCH_TRACED. */
DECLARE_STATIC_KEY_FALSE(firstfetch_tracers_key);

#define firstfetch_tracers()	static_branch_unlikely(&firstfetch_tracers_key)
long firstfetch_trace(void *dst, const void __user *src, size_t n, bool string, bool may_fault);
#else
#define firstfetch_tracers()	false
static inline long firstfetch_trace(void *dst, const void __user *src, size_t n,
				    bool string, bool may_fault)
{
	return -EOPNOTSUPP;
}
#endif

void firstfetch_prepare(void);
long firstfetch_vouch(void *dst, const void __user *src, size_t n, bool string);

#endif /* WITH_INSPECT */
void __firstfetch_next_message(void);

/**
 * firstfetch_next_message() - begin one of the messages of a batch
 *
 * For a system call whose arguments are independent messages. The provider may
 * forget what the call has fetched so far, unless a monitor relies on it.
 *
 * Context: Task. May sleep.
 */
#define firstfetch_next_message() (firstfetch_active() ? __firstfetch_next_message() : (void)0)

#ifdef CONFIG_FIRSTFETCH
/* What a new scope starts as. Set by the provider; zero opens none. */
extern union firstfetch_scope firstfetch_template;

/* firstfetch_enabled(), laid out for a kernel that has a provider. */
#define firstfetch_attached()	static_branch_likely(&firstfetch_key)

/* The enclosing scope, kept on the stack while a request runs. */
struct firstfetch_outer {
	union firstfetch_scope scope;
	unsigned long streamed_to;
	int nr;
	bool nested;
};

void firstfetch_end(void);
void firstfetch_exit(void);
void __firstfetch_next_request(void);

#ifdef WITH_ARM64
/* Pairs with the provider's release, which follows the settings behind the ticket. */
#define firstfetch_new_scope()	smp_load_acquire(&firstfetch_template.word)

#endif
/* Tracers can rewrite the registers, so keep the number that really runs. */
static __always_inline void firstfetch_dispatch(int nr)
{
	current->firstfetch.nr = nr;
}

/* Open the scope of system call @nr. The provider hears of it at its first fetch. */
static __always_inline void firstfetch_open(int nr)
{
	firstfetch_dispatch(nr);
#ifdef WITH_ARM64
	WRITE_ONCE(current->firstfetch.scope.word, firstfetch_new_scope());
#else
	WRITE_ONCE(current->firstfetch.scope.word, READ_ONCE(firstfetch_template.word));
#endif
}

/* Close the innermost scope, if there is one. It may have outlived its provider. */
static __always_inline void firstfetch_close(void)
{
	if (unlikely(current->firstfetch.scope.ticket & FIRSTFETCH_CLEANUP))
		firstfetch_end();
	else
		WRITE_ONCE(current->firstfetch.scope.word, 0);
}

static inline void firstfetch_fork(struct task_struct *child)
{
	child->firstfetch = (struct firstfetch_task){ .nr = -1 };
}

/* Open the scope of a request, within @depth scopes that have fetched. */
static __always_inline void firstfetch_open_request(u32 depth)
{
	const union firstfetch_scope one = { .ticket = 1 };
	u64 deeper = depth * one.word;

	firstfetch_dispatch(-1);
#ifdef WITH_ARM64
	WRITE_ONCE(current->firstfetch.scope.word, firstfetch_new_scope() | deeper);
#else
	WRITE_ONCE(current->firstfetch.scope.word, READ_ONCE(firstfetch_template.word) | deeper);
#endif
#ifdef WITH_INSPECT
	if (firstfetch_tracers())
		firstfetch_prepare();
#endif
}

static __always_inline struct firstfetch_outer firstfetch_nest(void)
{
	struct firstfetch_task *t = &current->firstfetch;
	struct firstfetch_outer outer;
	u32 depth = 0;

	if (!firstfetch_enabled())
		return (struct firstfetch_outer){};
	outer = (struct firstfetch_outer){ t->scope, t->stream.next, t->nr, true };
	if (unlikely(outer.scope.ticket & (FIRSTFETCH_STARTED | FIRSTFETCH_DEPTH))) {
		depth = outer.scope.ticket & FIRSTFETCH_DEPTH;
		/* The count saturates, and the provider refuses reads at that depth. */
		depth += outer.scope.ticket & FIRSTFETCH_STARTED && depth < FIRSTFETCH_DEPTH;
	}
	firstfetch_open_request(depth);
	return outer;
}

static __always_inline void firstfetch_unnest(struct firstfetch_outer outer)
{
	struct firstfetch_task *t = &current->firstfetch;

	if (!outer.nested)
		return;
	if (unlikely(t->scope.ticket & FIRSTFETCH_CLEANUP))
		firstfetch_end();
	/* The provider still learns how far its stream got, but that goes no further. */
	t->stream = (struct firstfetch_stream){ .next = outer.streamed_to };
	t->nr = outer.nr;
	barrier();
	WRITE_ONCE(t->scope.word, outer.scope.word);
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
	struct firstfetch_outer __ff_outer = firstfetch_nest();		\
	__auto_type __ff_result = (expr);				\
	firstfetch_unnest(__ff_outer);					\
	__ff_result;							\
})

/**
 * firstfetch_next_request() - end this request's scope, and open another
 *
 * For a loop that reports one result to user space and goes on to the next,
 * by which time user space may have reused its buffers.
 *
 * Context: Only within firstfetch_request(). May sleep.
 */
#define firstfetch_next_request() (firstfetch_enabled() ? __firstfetch_next_request() : (void)0)
#else
#define firstfetch_attached()	false
static inline void firstfetch_open(int nr) { }
static inline void firstfetch_dispatch(int nr) { }
static inline void firstfetch_close(void) { }
static inline void firstfetch_exit(void) { }
static inline void firstfetch_fork(struct task_struct *child) { }
static inline void firstfetch_next_request(void) { }
#define firstfetch_request(expr) (expr)
#endif

#endif /* _LINUX_FIRSTFETCH_SCOPE_H */
