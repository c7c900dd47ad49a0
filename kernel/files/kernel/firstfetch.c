// SPDX-License-Identifier: GPL-2.0
/* Routes reads of user memory to the provider of double-fetch protection. */
#ifdef WITH_INSPECT
#include <linux/btf.h>
#include <linux/btf_ids.h>
#include <linux/firstfetch_monitor.h>
#include <linux/unistd.h>
#endif /* WITH_INSPECT */
#include <linux/delay.h>
#include <linux/firstfetch_hooks.h>
#include <linux/kprobes.h>
#include <linux/mm.h>
#include <linux/mmu_context.h>
#include <linux/sched/signal.h>
#include <linux/static_call.h>
#include <linux/uaccess.h>

#ifdef WITH_ARM64
#ifdef CONFIG_ARM64
#include <asm/firstfetch.h>
#include <asm/tlb.h>
#endif

#endif
/* For an architecture that checks no tags. */
#ifndef firstfetch_address
#define firstfetch_mismatched(src, n)	0UL
#define firstfetch_ignore_tags(on)	do { } while (0)
#define firstfetch_address(src)		mask_user_address(untagged_addr(src))
#endif

DEFINE_STATIC_KEY_FALSE(firstfetch_key);
EXPORT_SYMBOL(firstfetch_key);
bool firstfetch_allowed __ro_after_init = true;
EXPORT_SYMBOL_GPL(firstfetch_allowed);
bool firstfetch_enforcing __read_mostly;
EXPORT_SYMBOL_GPL(firstfetch_enforcing);

static atomic_t attached;

#ifdef WITH_INSPECT
/* The bytes that a supervisor approved go with the provider, so such a call reads no more. */
#define must_fail(task)	((task)->firstfetch.scope.flags & FIRSTFETCH_VOUCHED)
#else
#define must_fail(task)	false
#endif

/* Scopes outlive a provider. These answer them once it has gone. */
#define absent_copy	firstfetch_copy_slow
#define absent_string	firstfetch_string_slow
#define absent_word	firstfetch_word_slow

static unsigned long absent_gather(void *dst, const struct iovec *iov, unsigned long skip,
				   unsigned long n, unsigned long untag, struct task_struct *task)
{
	return 0;
}

static struct firstfetch_result absent_read(void *dst, unsigned long src, unsigned long n,
					    struct task_struct *task, u32 flags)
{
	return (struct firstfetch_result){
		.status = must_fail(task) ? FIRSTFETCH_REFUSED : FIRSTFETCH_BYPASS
	};
}

static int absent_event(struct task_struct *task, u32 what, unsigned long arg)
{
	return must_fail(task) ? -EFAULT : 0;
}

#ifdef WITH_INSPECT
static void absent_wrote(unsigned long dst, const void *src, unsigned long n,
			 struct task_struct *task)
{
}

static bool absent_holds(unsigned long src, unsigned long n, struct task_struct *task)
{
	return must_fail(task);
}

DEFINE_STATIC_CALL(firstfetch_hook_wrote, absent_wrote);
DEFINE_STATIC_CALL(firstfetch_hook_holds, absent_holds);
#endif
DEFINE_STATIC_CALL(firstfetch_hook_copy, absent_copy);
DEFINE_STATIC_CALL(firstfetch_hook_string, absent_string);
DEFINE_STATIC_CALL(firstfetch_hook_word, absent_word);
DEFINE_STATIC_CALL(firstfetch_hook_gather, absent_gather);
DEFINE_STATIC_CALL(firstfetch_hook_read, absent_read);
DEFINE_STATIC_CALL(firstfetch_hook_event, absent_event);

/* Call a hook with the gate busy. A quick step opens it again by itself. */
#define enter_hook(hook, args...) ({					\
	firstfetch_resume(FIRSTFETCH_BUSY);				\
	barrier();							\
	static_call(firstfetch_hook_##hook)(args);			\
})

/* Call any other hook, and leave the gate at @then. */
#define call_hook(then, hook, args...) ({				\
	__auto_type __ret = enter_hook(hook, args);			\
	firstfetch_resume(then);					\
	__ret;								\
})

#define call_event(what, arg)	call_hook(FIRSTFETCH_OPEN, event, current, what, arg)

static __always_inline bool in_scope(void)
{
	return likely(current->firstfetch.scope.gate == FIRSTFETCH_OPEN && in_task());
}

/* If @src is device memory, map it without a read, which could change a register. */
static bool map_device(struct mm_struct *mm, unsigned long src)
{
	struct vm_area_struct *vma;
	bool mapped;

	if (!mm || mmap_read_lock_killable(mm))
		return false;
	vma = vma_lookup(mm, src);
	mapped = vma && vma->vm_flags & VM_IO && !fixup_user_fault(mm, src, 0, NULL);
	mmap_read_unlock(mm);
	return mapped;
}

/* Take the page fault that a hook could not. Returns whether that helped. */
static noinline bool firstfetch_fault_in(const char __user *src, bool stuck)
{
	int err;
	char c;

	if (!stuck && map_device(current->mm, (unsigned long)src))
		return true;
	firstfetch_ignore_tags(true);
	err = firstfetch_fresh(get_user(c, src));
	firstfetch_ignore_tags(false);
	return !err;
}

/*
 * Read through the provider at an untagged address, faulting in each page that
 * is absent. @gate is as a quick step has left it, or 0.
 */
static struct firstfetch_result
firstfetch_read_untagged(void *dst, const char __user *src, size_t n, u32 flags, u32 gate)
{
	struct firstfetch_result r;
	bool stuck = false;
	size_t done = 0;
	char c;

	/* If this fails, the hook finds out where and how the read ends. */
	if (unlikely(gate & FIRSTFETCH_FAULTED) && !faulthandler_disabled()) {
		firstfetch_resume(FIRSTFETCH_OPEN);
		firstfetch_fault_in(src, false);
	}
	for (bool again = false;; again = true) {
		r = call_hook(FIRSTFETCH_OPEN, read, dst ? dst + done : NULL,
			      (unsigned long)src + done, n - done, current, flags);
		done += r.len;
		if (likely(r.status != FIRSTFETCH_FAULT) || faulthandler_disabled())
			break;
		stuck = again && !r.len;
		/* A fault that lasts may be at the destination, which nothing will map. */
		if (stuck && (fatal_signal_pending(current) ||
			      (dst && (copy_from_kernel_nofault(&c, dst + done, 1) ||
				       copy_to_kernel_nofault(dst + done, &c, 1)))))
			break;
		if (!firstfetch_fault_in(src + done, stuck))
			break;
		flags &= ~FIRSTFETCH_SAMPLED;
	}
	r.len = done;
	return r;
}

/* Read a string, or for a zero check or a monitor. */
static struct firstfetch_result
firstfetch_read(void *dst, const void __user *src, size_t n, u32 flags, u32 gate)
{
	struct firstfetch_result r;
	size_t lost;

	r = firstfetch_read_untagged(dst, firstfetch_address(src), n, flags, gate);
	kmsan_unpoison_memory(dst, dst ? r.len : 0);
#ifdef WITH_INSPECT
	/* A monitor gets what is held even if the page has gone, and its tags with it. */
	if (flags & (FIRSTFETCH_SUPERVISOR | FIRSTFETCH_TRACER))
		return r;
#endif
	/* Only now is a string's length known. */
	lost = firstfetch_mismatched(src, r.len);
	return lost ? (struct firstfetch_result){ r.len - lost, FIRSTFETCH_FAULT } : r;
}

#ifdef WITH_INSPECT
/* The int3 of a kprobe is accounted as an NMI, whatever it interrupted. */
static bool at_breakpoint(void)
{
	return nmi_count() == NMI_OFFSET && hardirq_count() == HARDIRQ_OFFSET &&
	       !in_serving_softirq() && kprobe_running();
}

/* Whether a probe that runs here belongs to a traced scope, open or not. */
static bool in_traced_scope(void)
{
	return firstfetch_enabled() && firstfetch_traced() && (in_task() || at_breakpoint()) &&
	       nmi_uaccess_okay();
}

/* A read outside task context, or a tracer's that takes no fault. It may share a scope. */
static struct firstfetch_result
firstfetch_peek(void *dst, const void __user *src, size_t n, u32 flags)
{
	struct firstfetch_result r = { .status = FIRSTFETCH_BYPASS };

	if (firstfetch_active() && in_traced_scope()) {
		pagefault_disable();
		r = firstfetch_read(dst, src, n, flags | FIRSTFETCH_TRACER, 0);
		pagefault_enable();
	}
	return r;
}
#else
/* A read outside task context is no part of the scope. */
#define firstfetch_peek(...)	((struct firstfetch_result){ .status = FIRSTFETCH_BYPASS })
#endif

/* Only arm64 checks tags, and only there do the quick steps need them. */
#define quick_address(src)	(IS_ENABLED(CONFIG_ARM64) ? (src) : untagged_addr(src))

static __always_inline unsigned long
copy_result(struct firstfetch_result r, void *dst, const void __user *src, unsigned long n)
{
	if (r.status == FIRSTFETCH_BYPASS)
		return firstfetch_plain_copy(dst, src, n);
	return r.status == FIRSTFETCH_REFUSED ? n : n - r.len;
}

/* Ends a copy that began with @gate, and has @left bytes before @end undone. */
static __always_inline unsigned long pad(void *end, unsigned long left, u32 gate)
{
	if (unlikely(left) && gate & FIRSTFETCH_PADDED)
		memset(end - left, 0, left);
	return left;
}

noinline unsigned long firstfetch_copy_peek(void *dst, const void __user *src, unsigned long n,
					    u32 gate)
{
	return pad(dst + n, copy_result(firstfetch_peek(dst, src, n, 0), dst, src, n), gate);
}

unsigned long firstfetch_copy_slow(void *dst, const void __user *src, unsigned long n,
				   struct task_struct *task)
{
	u32 gate = task->firstfetch.scope.gate;
	/* The tags come first, since no byte past a fault may reach @dst. */
	unsigned long lost = firstfetch_mismatched(src, n), most = n - lost;
	struct firstfetch_result r = { .status = FIRSTFETCH_FAULT };

	if (likely(most || !lost))
		r = firstfetch_read_untagged(dst, untagged_addr(src), most, 0, gate);
	return pad(dst + n, lost + copy_result(r, dst, src, most), gate);
}
EXPORT_SYMBOL_GPL(firstfetch_copy_slow);

unsigned long firstfetch_copy(void *dst, const void __user *src, unsigned long n)
{
	return __firstfetch_copy(dst, quick_address(src), n, FIRSTFETCH_BUSY);
}
EXPORT_SYMBOL(firstfetch_copy);

static noinline __cold unsigned long firstfetch_copied_short(void *end, size_t left)
{
	u32 gate = current->firstfetch.scope.gate;

	call_event(FIRSTFETCH_SHORT, left);
	return pad(end, left, gate);
}

void firstfetch_copied(size_t left)
{
	if (unlikely(left))
		firstfetch_copied_short(NULL, left);
	else
		firstfetch_resume(FIRSTFETCH_OPEN);
}

unsigned long firstfetch_copy_payload(void *dst, const void __user *src, unsigned long n)
{
	void *end = dst + n;

	/* Paused, so that nothing is recorded or replayed before the copy's length is known. */
	current->firstfetch.scope.gate ^= FIRSTFETCH_BUSY | FIRSTFETCH_PAUSED;
	barrier();
	n = firstfetch_plain_copy(dst, src, n);
	if (unlikely(n))
		return firstfetch_copied_short(end, n);
	firstfetch_resume(FIRSTFETCH_OPEN);
	return 0;
}
EXPORT_SYMBOL_GPL(firstfetch_copy_payload);

size_t firstfetch_gather(void *dst, const struct iovec *iov, size_t skip, size_t n)
{
	if (!current->firstfetch.payload || !in_task())
		return 0;
	n = call_hook(FIRSTFETCH_PAUSED, gather, dst, iov, skip, n,
		      current->mm ? mm_untag_mask(current->mm) : -1UL, current);
	if (!n)
		firstfetch_resume(FIRSTFETCH_OPEN);
	return n;
}

static struct firstfetch_word word_result(struct firstfetch_result r, u64 now, u64 first)
{
	if (r.status != FIRSTFETCH_DONE && r.status != FIRSTFETCH_BYPASS)
		return (struct firstfetch_word){ .err = -EFAULT };
	return (struct firstfetch_word){ .val = r.status == FIRSTFETCH_DONE ? first : now };
}

static noinline __cold struct firstfetch_word
firstfetch_word_peek(const void __user *src, u64 val, size_t n)
{
	u64 first = 0;
	struct firstfetch_result r = firstfetch_peek(&first, src, n, 0);

	return word_result(r, val, first);
}

u64 firstfetch_word_slow(const void __user *src, u64 val, unsigned long n,
			 struct task_struct *task)
{
	struct firstfetch_result r;
	struct firstfetch_word word;
	u64 first = val;

	r = firstfetch_read_untagged(&first, src, n, FIRSTFETCH_SAMPLED, 0);
	word = word_result(r, val, first);
	if (word.err)
		firstfetch_pause();
	return word.val;
}
EXPORT_SYMBOL_GPL(firstfetch_word_slow);

struct firstfetch_word firstfetch_word(const void __user *src, u64 val, size_t n)
{
	if (unlikely(!in_task()))
		return firstfetch_word_peek(src, val, n);
	val = enter_hook(word, untagged_addr(src), val, n, current);
	if (likely(current->firstfetch.scope.gate == FIRSTFETCH_OPEN))
		return (struct firstfetch_word){ .val = val };
	firstfetch_resume(FIRSTFETCH_OPEN);
	return (struct firstfetch_word){ .err = -EFAULT };
}
EXPORT_SYMBOL(firstfetch_word);

/* The result of strncpy_from_user() or, if there is no @dst, of strnlen_user(). */
static long string_result(struct firstfetch_result r, char *dst, const char __user *src, long count)
{
	if (r.status == FIRSTFETCH_BYPASS)
		return firstfetch_fresh(dst ? strncpy_from_user(dst, src, count) :
					      strnlen_user(src, count));
	if (r.status == FIRSTFETCH_FOUND)
		return r.len - !!dst;
	if (r.status == FIRSTFETCH_DONE)
		return count + !dst;
	return dst ? -EFAULT : 0;
}

static noinline __cold long firstfetch_string_peek(char *dst, const char __user *src, long count)
{
	return string_result(firstfetch_peek(dst, src, count, FIRSTFETCH_STRING), dst, src, count);
}

long firstfetch_string_slow(void *dst, const void __user *src, unsigned long n,
			    struct task_struct *task)
{
	u32 gate = task->firstfetch.scope.gate;

	return string_result(firstfetch_read(dst, src, n, FIRSTFETCH_STRING, gate), dst, src, n);
}
EXPORT_SYMBOL_GPL(firstfetch_string_slow);

long firstfetch_string(char *dst, const char __user *src, long count)
{
	long len;

	if (unlikely(!in_task()))
		return firstfetch_string_peek(dst, src, count);
	len = enter_hook(string, dst, mask_user_address(quick_address(src)), count, current);
	kmsan_unpoison_memory(dst, dst && len >= 0 ? min(len + 1, count) : 0);
	return len;
}

int firstfetch_check_zeroed(const void __user *src, size_t n)
{
	struct firstfetch_result r;

	if (!access_ok(src, n))
		return -EFAULT;
	r = in_task() ? firstfetch_read(NULL, src, n, FIRSTFETCH_ZEROES, 0) :
			firstfetch_peek(NULL, src, n, FIRSTFETCH_ZEROES);
	if (r.status == FIRSTFETCH_BYPASS)
		return firstfetch_fresh(check_zeroed_user(src, n));
	if (r.status == FIRSTFETCH_FOUND)
		return 0;
	return r.status == FIRSTFETCH_DONE ? 1 : -EFAULT;
}

int firstfetch_notify(enum firstfetch_event what, unsigned long arg)
{
	return in_scope() ? call_event(what, arg) : 0;
}
EXPORT_SYMBOL(firstfetch_notify);

#ifdef WITH_INSPECT
/* No gate has this value. */
#define SHARED U32_MAX

/* Returns the gate to restore, or SHARED. */
#else
/* Returns the gate to restore. */
#endif
notrace u32 firstfetch_probe_enter(void)
{
#ifdef WITH_INSPECT
	/* Probes share a traced scope, so that the call uses what they saw. */
	if (current->firstfetch.scope.gate == FIRSTFETCH_OPEN && firstfetch_traced()) {
		/* A scope that opened before there was a tracer must leave the quick step now. */
		if (unlikely(!(current->firstfetch.scope.flags & FIRSTFETCH_TRACED)) && in_task())
			call_event(FIRSTFETCH_PREPARE, true);
		current->firstfetch.probes++;
		return SHARED;
	}
#endif
	return firstfetch_pause();
}
EXPORT_SYMBOL(firstfetch_probe_enter);
NOKPROBE_SYMBOL(firstfetch_probe_enter);

notrace void firstfetch_probe_exit(u32 gate)
{
#ifdef WITH_INSPECT
	if (gate == SHARED)
		current->firstfetch.probes--;
	else
		firstfetch_resume(gate);
#else
	firstfetch_resume(gate);
#endif
}
EXPORT_SYMBOL(firstfetch_probe_exit);
NOKPROBE_SYMBOL(firstfetch_probe_exit);

void firstfetch_end(void)
{
	call_hook(FIRSTFETCH_CLOSED, event, current, FIRSTFETCH_END, 0);
#ifdef WITH_INSPECT
	if (unlikely(current->firstfetch.scope.flags & FIRSTFETCH_VOUCHED))
		static_branch_dec(&firstfetch_key);
#endif
	current->firstfetch.scope.flags = 0;
}
EXPORT_SYMBOL(firstfetch_end);

void __firstfetch_next_request(void)
{
	firstfetch_close();
	firstfetch_dispatch(-1);
	firstfetch_open_request(current->firstfetch.scope.depth);
#ifdef WITH_INSPECT
	if (firstfetch_tracers())
		firstfetch_prepare();
#endif
}
EXPORT_SYMBOL(__firstfetch_next_request);

void __firstfetch_next_message(void)
{
	u8 *flags = &current->firstfetch.scope.flags;

	/* Paused, or a probe's read could set a flag between the test and the store. */
	firstfetch_pause();
	if (likely(!(*flags & ~FIRSTFETCH_USED)))
		*flags = 0;
	else
		call_event(FIRSTFETCH_MESSAGE, 0);
	firstfetch_resume(FIRSTFETCH_OPEN);
}

void firstfetch_exit(void)
{
	if (firstfetch_enabled())
		call_hook(FIRSTFETCH_CLOSED, event, current, FIRSTFETCH_EXIT, 0);
}

#ifdef WITH_INSPECT
#ifdef CONFIG_FIRSTFETCH_INSPECT
DEFINE_STATIC_KEY_FALSE(firstfetch_tracers_key);
EXPORT_SYMBOL(firstfetch_tracers_key);
DEFINE_STATIC_KEY_FALSE(firstfetch_writes_key);
EXPORT_SYMBOL(firstfetch_writes_key);

void firstfetch_prepare(void)
{
	firstfetch_notify(FIRSTFETCH_PREPARE, 0);
}
EXPORT_SYMBOL(firstfetch_prepare);

int firstfetch_open_traced(int nr)
{
	firstfetch_open(nr);
	firstfetch_prepare();
	return nr;
}

void firstfetch_wrote(const void __user *dst, const void *src, size_t n)
{
	struct firstfetch_task *t = &current->firstfetch;

	if (!n || !in_scope() || t->probes ||
	    !(t->scope.flags & FIRSTFETCH_USED || firstfetch_traced()))
		return;
	enter_hook(wrote, (unsigned long)untagged_addr(dst), src, n, current);
	firstfetch_resume(FIRSTFETCH_OPEN);
}
EXPORT_SYMBOL(firstfetch_wrote);

__firstfetch_rare void firstfetch_wrote_word(const void __user *dst, u64 val, size_t n)
{
	firstfetch_wrote(dst, &val, n);
}
EXPORT_SYMBOL(firstfetch_wrote_word);

atomic_long_t firstfetch_missed_reads;
EXPORT_SYMBOL_GPL(firstfetch_missed_reads);

static long traced_length(struct firstfetch_result r)
{
	if (r.status == FIRSTFETCH_BYPASS)
		return -EOPNOTSUPP;
	return r.status == FIRSTFETCH_DONE || r.status == FIRSTFETCH_FOUND ? r.len : -EFAULT;
}

/**
 * firstfetch_trace - read user memory for a BPF program
 * @dst: where to
 * @src: where from
 * @n: how many bytes, at most
 * @string: stop after a NUL
 * @may_fault: the program is sleepable
 *
 * Return: the number of bytes read, which are now held for the current system
 * call; -EFAULT if they cannot be read or held; or -EOPNOTSUPP if this read
 * does not share a scope, and the caller should make it as usual.
 */
long firstfetch_trace(void *dst, const void __user *src, size_t n, bool string, bool may_fault)
{
	u32 flags = string ? FIRSTFETCH_STRING : 0;

	if (!n || !in_traced_scope())
		return -EOPNOTSUPP;
	if (!firstfetch_active()) {
#ifdef __NR_uretprobe
		/* A uprobe may run in a call of its own, which it does not watch. */
		if (current->firstfetch.scope.nr == __NR_uretprobe)
			return -EOPNOTSUPP;
#ifdef SINCE_LINUX_7_3
		if (current->firstfetch.scope.nr == __NR_uprobe)
			return -EOPNOTSUPP;
#endif
#endif
		atomic_long_inc(&firstfetch_missed_reads);
		return -EOPNOTSUPP;
	}
	if (may_fault)
		return traced_length(firstfetch_read(dst, src, n, flags | FIRSTFETCH_TRACER, 0));
	return traced_length(firstfetch_peek(dst, src, n, flags));
}

/* The same for the nofault accessors, if the handler of a probe has called them. */
long firstfetch_trace_probe(void *dst, const void __user *src, size_t n, bool string)
{
	if (!firstfetch_active() || !n || (in_task() && !current->firstfetch.probes))
		return -EOPNOTSUPP;
	return traced_length(firstfetch_peek(dst, src, n, string ? FIRSTFETCH_STRING : 0));
}

/* Whether a monitor may rely on the current call using what is held of these bytes. */
bool firstfetch_holds(const void __user *src, size_t n)
{
	if (!firstfetch_monitored())
		return false;
	/* The provider cannot be asked, and a supervisor's bytes must stand. */
	if (!in_scope())
		return current->firstfetch.scope.flags & FIRSTFETCH_VOUCHED;
	return call_hook(FIRSTFETCH_OPEN, holds, (unsigned long)untagged_addr(src), n, current);
}

#ifdef CONFIG_BPF_SYSCALL
__bpf_kfunc_start_defs();

/**
 * bpf_firstfetch_read - read user memory such that the call will use these bytes
 * @dst: where to
 * @dst__sz: how many bytes, at most
 * @src__ign: where from
 * @flags: 1 to stop after a NUL, or 0
 *
 * Unlike the helpers, this never falls back on a plain read, and it shows an
 * input even after the call has written over it. It takes no page fault.
 *
 * Return: the number of bytes read. Otherwise @dst is zeroed, and the result is
 * -EOPNOTSUPP if nothing binds the call here, -EFAULT if the bytes cannot be
 * read or held, -ENAMETOOLONG if the string goes on, or -EINVAL.
 */
__bpf_kfunc int bpf_firstfetch_read(void *dst, u32 dst__sz, const void __user *src__ign, u64 flags)
{
	struct firstfetch_result r;
	long ret = -EINVAL;

	if (dst__sz && !(flags & ~FIRSTFETCH_STRING)) {
		r = firstfetch_peek(dst, src__ign, dst__sz, flags | FIRSTFETCH_SUPERVISOR);
		ret = flags && r.status == FIRSTFETCH_DONE ? -ENAMETOOLONG : traced_length(r);
	}
	if (ret < 0)
		memset(dst, 0, dst__sz);
	return ret;
}

__bpf_kfunc_end_defs();

BTF_KFUNCS_START(firstfetch_kfuncs)
BTF_ID_FLAGS(func, bpf_firstfetch_read)
BTF_KFUNCS_END(firstfetch_kfuncs)

/* Tracing and LSM programs, which take the rights that the helpers do. */
static int __init firstfetch_kfuncs_init(void)
{
	static const struct btf_kfunc_id_set set = { .set = &firstfetch_kfuncs };

	return register_btf_kfunc_id_set(BPF_PROG_TYPE_TRACING, &set);
}
late_initcall(firstfetch_kfuncs_init);
#endif

/**
 * firstfetch_vouch - read user memory for this task's seccomp supervisor
 * @dst: where to
 * @src: where from
 * @n: how many bytes, at most
 * @string: stop after a NUL
 *
 * Return: the number of bytes read, after which the current system call gets
 * those bytes or none; or -EOPNOTSUPP if the call is not protected, -ENOMEM if
 * the bytes cannot be held, -ENAMETOOLONG if the string goes on, or -EFAULT.
 */
long firstfetch_vouch(void *dst, const void __user *src, size_t n, bool string)
{
	u32 flags = FIRSTFETCH_SUPERVISOR | (string ? FIRSTFETCH_STRING : 0);
	struct firstfetch_task *t = &current->firstfetch;
	struct firstfetch_result r;

	if (!firstfetch_active())
		return -EOPNOTSUPP;

	/*
	 * Mark the scope first, so that no unload can slip in after the read,
	 * and keep the accessors calling in until the scope ends.
	 */
	if (!(t->scope.flags & FIRSTFETCH_VOUCHED)) {
		r = firstfetch_read(NULL, src, 0, flags, 0);
		if (r.status != FIRSTFETCH_DONE)
			return r.status == FIRSTFETCH_BYPASS ? -EOPNOTSUPP : -ENOMEM;
		static_branch_inc(&firstfetch_key);
		t->scope.flags |= FIRSTFETCH_VOUCHED | FIRSTFETCH_CLEANUP | FIRSTFETCH_NEEDY;
	}

	r = firstfetch_read(dst, src, n, flags, 0);
	switch (r.status) {
	case FIRSTFETCH_DONE:
		return string ? -ENAMETOOLONG : r.len;
	case FIRSTFETCH_FOUND:
		return r.len;
	case FIRSTFETCH_FAULT:
		return -EFAULT;
	default:
		return atomic_read(&attached) ? -ENOMEM : -EOPNOTSUPP;
	}
}
#endif

#endif /* WITH_INSPECT */
#define set_hook(hooks, hook) \
	static_call_update(firstfetch_hook_##hook, (hooks)->hook ?: absent_##hook)

static void set_fetch_hooks(const struct firstfetch_hooks *hooks)
{
	set_hook(hooks, copy);
	set_hook(hooks, string);
	set_hook(hooks, word);
	set_hook(hooks, gather);
#ifdef WITH_INSPECT
	set_hook(hooks, wrote);
#endif
	kick_all_cpus_sync();
}

/*
 * Hooks change one at a time, while calls are in flight. A fetch can ask for
 * FIRSTFETCH_END or pin a page, so the provider must hear of every event for
 * as long as it can see a fetch. The static key, which the marks test, and the
 * event hook therefore come first and go last. Between the stages every CPU is
 * interrupted, since a static call may be no more than a pointer.
 */
int firstfetch_attach(const struct firstfetch_hooks *hooks)
{
	if (atomic_xchg(&attached, 1))
		return -EBUSY;
	static_branch_inc(&firstfetch_key);
	set_hook(hooks, event);
#ifdef WITH_INSPECT
	set_hook(hooks, holds);
#endif
	kick_all_cpus_sync();
	set_hook(hooks, read);
	set_fetch_hooks(hooks);
	return 0;
}
EXPORT_SYMBOL_GPL(firstfetch_attach);

void firstfetch_detach(void)
{
	static const struct firstfetch_hooks none;
	struct task_struct *p, *t;

	set_fetch_hooks(&none);
	set_hook(&none, read);
	kick_all_cpus_sync();
#ifdef WITH_INSPECT
	set_hook(&none, holds);
#endif
	set_hook(&none, event);
	kick_all_cpus_sync();
	static_branch_dec(&firstfetch_key);
	/*
	 * Changing the hooks interrupted every CPU, so a task that reached an
	 * old hook is seen to be busy. One that is not can never reach one.
	 */
	for (bool busy = true; busy; fsleep(USEC_PER_MSEC)) {
		busy = false;
		/* Not tasklist_lock, for which others would wait with interrupts off. */
		scoped_guard(rcu)
			for_each_process_thread(p, t)
				busy |= READ_ONCE(t->firstfetch.scope.gate) & FIRSTFETCH_BUSY;
	}
	/*
	 * A quick step that has opened the gate has yet to return, but it will not
	 * sleep first. This also orders what follows after all that the hooks did.
	 */
	synchronize_rcu_tasks();
	scoped_guard(rcu)
		for_each_process_thread(p, t)
			memset(t->firstfetch.cache, 0, sizeof(t->firstfetch.cache));
	atomic_set_release(&attached, 0);
}
EXPORT_SYMBOL_GPL(firstfetch_detach);

static int __init firstfetch_setup(char *arg)
{
	return !kstrtobool(arg, &firstfetch_allowed);
}
__setup("firstfetch=", firstfetch_setup);
