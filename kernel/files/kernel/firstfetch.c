// SPDX-License-Identifier: GPL-2.0
/* Routes reads of user memory to the provider of double-fetch protection. */
#ifdef WITH_INSPECT
#include <linux/btf.h>
#include <linux/btf_ids.h>
#endif /* WITH_INSPECT */
#include <linux/delay.h>
#include <linux/firstfetch_hooks.h>
#ifdef WITH_INSPECT
#include <linux/firstfetch_monitor.h>
#endif /* WITH_INSPECT */
#include <linux/kprobes.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#ifdef WITH_ARM64
#include <linux/smp.h>
#endif
#include <linux/static_call.h>
#include <linux/uaccess.h>
#ifdef WITH_INSPECT
#include <linux/unistd.h>
#endif /* WITH_INSPECT */

#ifdef WITH_ARM64
#ifdef CONFIG_ARM64
#include <asm/firstfetch.h>
#include <asm/tlb.h>
#else
#define firstfetch_tags_checked()	false
#define firstfetch_ignore_tags(on)	do { } while (0)
#define firstfetch_address(src)		mask_user_address(untagged_addr(src))
#endif

#endif
union firstfetch_scope firstfetch_template __read_mostly;
EXPORT_SYMBOL(firstfetch_template);
DEFINE_STATIC_KEY_FALSE(firstfetch_key);
EXPORT_SYMBOL(firstfetch_key);
bool firstfetch_boot_off __ro_after_init;
EXPORT_SYMBOL_GPL(firstfetch_boot_off);

static atomic_t attached;

#ifdef WITH_INSPECT
/*
 * Scopes outlive a provider. These answer them once it has gone. The bytes
 * that a supervisor approved have gone with it, so such a call reads no more.
 */
#else
/* Scopes outlive a provider. These answer them once it has gone. */
#endif
static struct firstfetch_result absent_read(void *dst, unsigned long src, size_t n,
					    struct firstfetch_task *t, u32 flags)
{
#ifdef WITH_INSPECT
	if (t->scope.ticket & FIRSTFETCH_VOUCHED)
		return (struct firstfetch_result){ .status = FIRSTFETCH_REFUSED };
#endif
	return (struct firstfetch_result){ .status = FIRSTFETCH_BYPASS };
}

static struct firstfetch_result absent_copy(void *dst, unsigned long src, size_t n,
					    struct firstfetch_task *t)
{
	return absent_read(dst, src, n, t, 0);
}

static struct firstfetch_word absent_word(unsigned long src, u64 val, size_t n,
					  struct firstfetch_task *t)
{
#ifdef WITH_INSPECT
	if (t->scope.ticket & FIRSTFETCH_VOUCHED)
		return (struct firstfetch_word){ .err = -EFAULT };
#endif
	return (struct firstfetch_word){ .val = val };
}

static int absent_event(struct firstfetch_task *t, enum firstfetch_event what,
			struct page *page)
{
#ifdef WITH_INSPECT
	return t->scope.ticket & FIRSTFETCH_VOUCHED ? -EFAULT : 0;
#else
	return 0;
#endif
}

#ifdef WITH_INSPECT
static bool absent_holds(unsigned long src, size_t n, struct firstfetch_task *t)
{
	return t->scope.ticket & FIRSTFETCH_VOUCHED;
}

DEFINE_STATIC_CALL(firstfetch_hook_holds, absent_holds);
#endif
DEFINE_STATIC_CALL(firstfetch_hook_read, absent_read);
DEFINE_STATIC_CALL(firstfetch_hook_copy, absent_copy);
DEFINE_STATIC_CALL(firstfetch_hook_word, absent_word);
DEFINE_STATIC_CALL(firstfetch_hook_event, absent_event);
#ifdef WITH_INSPECT
DEFINE_STATIC_CALL_NULL(firstfetch_hook_wrote, *((struct firstfetch_hooks *)0)->wrote);
#endif

#define firstfetch_busy(t) ({ WRITE_ONCE((t)->scope.gate, FIRSTFETCH_BUSY); barrier(); })

/* Call a hook with the gate busy, and leave the gate at @then. */
#define call_hook(t, then, hook, args...) ({				\
	firstfetch_busy(t);						\
	__auto_type __ret = static_call(firstfetch_hook_##hook)(args);	\
	firstfetch_resume(then);					\
	__ret;								\
})

static __always_inline bool in_scope(struct firstfetch_task *t)
{
	return likely(t->scope.gate & FIRSTFETCH_OPEN && in_task());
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

/* While @r ends at a page that is not resident, fault it in and read on. */
static noinline struct firstfetch_result
firstfetch_read_on(void *dst, const char __user *src, size_t n, u32 flags,
		   struct firstfetch_result r)
{
	struct firstfetch_task *t = &current->firstfetch;
	size_t done = r.len;
	bool stuck = false;
#ifdef WITH_ARM64
	int err;
#endif
	char c;

	while (r.status == FIRSTFETCH_FAULT && !faulthandler_disabled()) {
#ifdef WITH_ARM64
		if (stuck || !map_device(current->mm, (unsigned long)src + done)) {
			firstfetch_ignore_tags(true);
			err = firstfetch_fresh(get_user(c, src + done));
			firstfetch_ignore_tags(false);
			if (err)
				break;
		}
#else
		if ((stuck || !map_device(current->mm, (unsigned long)src + done)) &&
		    firstfetch_fresh(get_user(c, src + done)))
			break;
#endif
		r = call_hook(t, FIRSTFETCH_OPEN, read, dst ? dst + done : NULL,
			      (unsigned long)untagged_addr(src) + done, n - done, t, flags);
		done += r.len;
		stuck = !r.len;
		/* A fault that lasts may be at the destination, which nothing will map. */
		if (stuck && (fatal_signal_pending(current) ||
			      (dst && (copy_from_kernel_nofault(&c, dst + done, 1) ||
				       copy_to_kernel_nofault(dst + done, &c, 1)))))
			break;
	}
	r.len = done;
	return r;
}

#ifdef WITH_ARM64
/* How many of @n bytes, at their end, lie past a wrong tag or another fault. */
static size_t firstfetch_mismatched(const void __user *src, size_t n)
{
	return n ? probe_subpage_writeable((char __user *)src, n) : 0;
}

#endif
static __always_inline struct firstfetch_result
firstfetch_read(void *dst, const void __user *src, size_t n, u32 flags)
{
	struct firstfetch_task *t = &current->firstfetch;
#ifdef WITH_ARM64
	const void __user *tagged = src;
	struct firstfetch_result r;
	size_t lost;

	src = firstfetch_address(src);
#else
	struct firstfetch_result r;

	src = mask_user_address(untagged_addr(src));
#endif
	r = call_hook(t, FIRSTFETCH_OPEN, read, dst, (unsigned long)src, n, t, flags);
	if (unlikely(r.status == FIRSTFETCH_FAULT))
		r = firstfetch_read_on(dst, src, n, flags, r);
	kmsan_unpoison_memory(dst, dst ? r.len : 0);
#ifdef WITH_ARM64
	/*
	 * Only now is a string's length known. A word is checked already. A monitor
	 * gets what is held even if the page has gone, and its tags with it.
	 */
	if (unlikely(firstfetch_tags_checked()) && flags &&
	    !(flags & (FIRSTFETCH_SUPERVISOR | FIRSTFETCH_TRACER))) {
		lost = firstfetch_mismatched(tagged, r.len);
		if (lost)
			r = (struct firstfetch_result){ r.len - lost, FIRSTFETCH_FAULT };
	}
#endif
	return r;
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
	return firstfetch_enabled() && current->firstfetch.scope.ticket & FIRSTFETCH_TRACED &&
	       (in_task() || at_breakpoint()) && nmi_uaccess_okay();
}

/* A tracer's read that takes no fault, if it shares a scope. */
static noinline __cold struct firstfetch_result
firstfetch_peek(void *dst, const void __user *src, size_t n, u32 flags)
{
	struct firstfetch_result r = { .status = FIRSTFETCH_BYPASS };

	if (firstfetch_active() && in_traced_scope()) {
		pagefault_disable();
		r = firstfetch_read(dst, src, n, flags | FIRSTFETCH_TRACER);
		pagefault_enable();
	}
	return r;
}

/* The accessors, outside task context. That may be a kprobe's breakpoint. */
static noinline __cold unsigned long
firstfetch_copy_peek(void *dst, const void __user *src, unsigned long n)
{
	struct firstfetch_result r = firstfetch_peek(dst, src, n, 0);

	if (r.status == FIRSTFETCH_BYPASS)
		return copy_user_generic(dst, (__force void *)src, n);
	return r.status == FIRSTFETCH_REFUSED ? n : n - r.len;
}

static noinline __cold struct firstfetch_word
firstfetch_word_peek(const void __user *src, u64 val, size_t n)
{
	u64 first = 0;
	struct firstfetch_result r = firstfetch_peek(&first, src, n, 0);

	if (r.status == FIRSTFETCH_BYPASS)
		return (struct firstfetch_word){ .val = val };
	if (r.status != FIRSTFETCH_DONE)
		return (struct firstfetch_word){ .err = -EFAULT };
	return (struct firstfetch_word){ .val = first };
}

#endif /* WITH_INSPECT */
static noinline unsigned long
firstfetch_copy_rest(void *dst, const void __user *src, unsigned long n,
		     struct firstfetch_result r)
{
	current->firstfetch.ready = false;
	firstfetch_resume(FIRSTFETCH_OPEN);
	r = firstfetch_read_on(dst, src, n, 0, r);
	if (r.status == FIRSTFETCH_BYPASS)
		return copy_user_generic(dst, (__force void *)src, n);
	return r.status == FIRSTFETCH_REFUSED ? n : n - r.len;
}

#ifdef WITH_ARM64
/* Apart, so that its callers save no registers. No probe may come between them and it. */
static noinline notrace unsigned long
firstfetch_stream(void *dst, const void __user *src, unsigned long n)
{
	unsigned long left;

	/* Paused, or a probe in the fault handler could end the stream under us. */
	firstfetch_resume(0);
	current->firstfetch.stream.next = (unsigned long)src + n;
	left = copy_user_generic(dst, (__force void *)src, n);
	if (unlikely(left))
		current->firstfetch.stream.next -= left;
	firstfetch_resume(FIRSTFETCH_OPEN | FIRSTFETCH_STREAMING);
	return left;
}
#else
static __always_inline unsigned long
firstfetch_stream(void *dst, const void __user *src, unsigned long n)
{
	unsigned long end = (unsigned long)src + n, left;

	/* Paused, or a probe in the fault handler could end the stream under us. */
	firstfetch_resume(0);
	left = copy_user_generic(dst, (__force void *)src, n);
	current->firstfetch.stream.next = end - left;
	firstfetch_resume(FIRSTFETCH_OPEN | FIRSTFETCH_STREAMING);
	return left;
}
#endif

static noinline unsigned long firstfetch_copy_hooked(void *dst, const void __user *src,
						     unsigned long n, struct firstfetch_task *t)
{
	struct firstfetch_result r;

	/* Busy for as long as t->copy is needed, or a probe's read would overwrite it. */
	firstfetch_busy(t);
	t->copy = (typeof(t->copy)){ dst, src, n };
	r = static_call(firstfetch_hook_copy)(dst, (unsigned long)src, n, t);
	if (likely(r.status == FIRSTFETCH_DONE)) {
		firstfetch_resume(FIRSTFETCH_OPEN);
		return 0;
	}
	t = &current->firstfetch;
	if (r.status == FIRSTFETCH_STREAM)
		return firstfetch_stream(t->copy.dst, t->copy.src, t->copy.n);
	return firstfetch_copy_rest(t->copy.dst, t->copy.src, t->copy.n, r);
}

#ifdef WITH_ARM64
static __always_inline unsigned long
__firstfetch_copy(void *dst, const void __user *src, unsigned long n)
#else
unsigned long firstfetch_copy(void *dst, const void __user *src, unsigned long n)
#endif
{
	struct firstfetch_task *t = &current->firstfetch;

	src = untagged_addr(src);
	if (unlikely(!in_task() || t->scope.gate != FIRSTFETCH_OPEN)) {
#ifdef WITH_INSPECT
		if (!(t->scope.gate & FIRSTFETCH_OPEN))
#else
		if (!in_scope(t))
#endif
			return copy_user_generic(dst, (__force void *)src, n);
#ifdef WITH_INSPECT
		if (!in_task())
			return firstfetch_copy_peek(dst, src, n);
#endif
		/* That leaves a scope with FIRSTFETCH_STREAMING. */
		if (t->payload && (unsigned long)src == t->stream.next &&
		    (unsigned long)src + n <= t->stream.end)
			return firstfetch_stream(dst, src, n);
	}
	return firstfetch_copy_hooked(dst, src, n, t);
}
#ifdef WITH_ARM64

/* The tags come first, since no byte past a fault may reach @dst. */
static noinline unsigned long
firstfetch_copy_tagged(void *dst, const void __user *src, unsigned long n)
{
	unsigned long lost = firstfetch_mismatched(src, n);

	return lost == n ? n : lost + __firstfetch_copy(dst, src, n - lost);
}

unsigned long firstfetch_copy(void *dst, const void __user *src, unsigned long n)
{
	if (unlikely(firstfetch_tags_checked()))
		return firstfetch_copy_tagged(dst, src, n);
	return __firstfetch_copy(dst, src, n);
}
#endif
EXPORT_SYMBOL(firstfetch_copy);

/* The word hook needs a page that is not resident, and has named the word. */
static noinline __cold struct firstfetch_word firstfetch_word_again(void)
{
	struct firstfetch_task *t = &current->firstfetch;
	const void __user *src = (const void __user *)t->stream.next;
	size_t n = min(t->stream.end - t->stream.next, sizeof(u64));
	u64 val = 0;

	if (firstfetch_copy_rest(&val, src, n, firstfetch_read(&val, src, n, 0)))
		return (struct firstfetch_word){ .err = -EFAULT };
	return (struct firstfetch_word){ .val = val };
}

struct firstfetch_word firstfetch_word(const void __user *src, u64 val, size_t n)
{
	struct firstfetch_task *t = &current->firstfetch;
	struct firstfetch_word w;

#ifdef WITH_INSPECT
	if (unlikely(!in_task()))
		return firstfetch_word_peek(src, val, n);
#else
	if (unlikely(!in_task())) {
		/* Keeps this result out of the registers that the hook's call uses. */
		barrier();
		return (struct firstfetch_word){ .val = val };
	}
#endif
	w = call_hook(t, FIRSTFETCH_OPEN, word, (unsigned long)untagged_addr(src), val, n, t);
	if (unlikely(w.err == -EAGAIN))
		return firstfetch_word_again();
	return w;
}
EXPORT_SYMBOL(firstfetch_word);

/* The three scans are called when firstfetch_active(). */
static __always_inline struct firstfetch_result
firstfetch_scan(void *dst, const void __user *src, size_t n, u32 flags)
{
	if (unlikely(!in_task()))
#ifdef WITH_INSPECT
		return firstfetch_peek(dst, src, n, flags);
#else
		return (struct firstfetch_result){ .status = FIRSTFETCH_BYPASS };
#endif
	return firstfetch_read(dst, src, n, flags);
}

long firstfetch_strncpy(char *dst, const char __user *src, long count)
{
	struct firstfetch_result r = firstfetch_scan(dst, src, count, FIRSTFETCH_STRING);

	if (likely(r.status == FIRSTFETCH_FOUND))
		return r.len - 1;
	if (r.status == FIRSTFETCH_BYPASS)
		return firstfetch_fresh(strncpy_from_user(dst, src, count));
	return r.status == FIRSTFETCH_DONE ? count : -EFAULT;
}

long firstfetch_strnlen(const char __user *src, long count)
{
	struct firstfetch_result r = firstfetch_scan(NULL, src, count, FIRSTFETCH_STRING);

	if (likely(r.status == FIRSTFETCH_FOUND))
		return r.len;
	if (r.status == FIRSTFETCH_BYPASS)
		return firstfetch_fresh(strnlen_user(src, count));
	return r.status == FIRSTFETCH_DONE ? count + 1 : 0;
}

int firstfetch_check_zeroed(const void __user *src, size_t n)
{
	struct firstfetch_result r;

	if (!access_ok(src, n))
		return -EFAULT;
	r = firstfetch_scan(NULL, src, n, FIRSTFETCH_ZEROES);
	if (r.status == FIRSTFETCH_BYPASS)
		return firstfetch_fresh(check_zeroed_user(src, n));
	if (r.status == FIRSTFETCH_FOUND)
		return 0;
	return r.status == FIRSTFETCH_DONE ? 1 : -EFAULT;
}

int __firstfetch_reserve(void)
{
	struct firstfetch_task *t = &current->firstfetch;

	/* A provider starts a stream only with its reserve in hand. */
	if (t->scope.gate != FIRSTFETCH_OPEN || !in_task())
		return 0;
	return call_hook(t, FIRSTFETCH_OPEN, event, t, FIRSTFETCH_RESERVE, NULL);
}
#ifdef SINCE_LINUX_7_3
EXPORT_SYMBOL(__firstfetch_reserve);
#endif

void __firstfetch_unstage(struct page *page)
{
	struct firstfetch_task *t = &current->firstfetch;

	if (in_scope(t))
		call_hook(t, FIRSTFETCH_OPEN, event, t, FIRSTFETCH_UNSTAGE, page);
}
EXPORT_SYMBOL(__firstfetch_unstage);

void __firstfetch_secret(void)
{
	struct firstfetch_task *t = &current->firstfetch;

	if (!in_scope(t))
		return;
	/* The caller may hold a spinlock, which not every kernel can tell. */
	pagefault_disable();
	call_hook(t, FIRSTFETCH_OPEN, event, t, FIRSTFETCH_SECRET, NULL);
	pagefault_enable();
}
EXPORT_SYMBOL(__firstfetch_secret);

#ifdef WITH_INSPECT
/* No gate has this value. */
#define SHARED U32_MAX

/* Returns the gate to restore, SHARED, or 0 if the scope was left alone. */
#else
/* Returns the gate to restore, or 0 if the scope was left alone. */
#endif
notrace u32 firstfetch_probe_enter(void)
{
	struct firstfetch_task *t = &current->firstfetch;

	if (!(t->scope.gate & FIRSTFETCH_OPEN))
		return 0;
#ifdef WITH_INSPECT
	if (!(t->scope.ticket & FIRSTFETCH_TRACED))
		return firstfetch_pause();
	/* Probes share a traced scope, so that the call uses what they saw. */
	t->probes++;
	return SHARED;
#else
	return firstfetch_pause();
#endif
}
EXPORT_SYMBOL(firstfetch_probe_enter);
NOKPROBE_SYMBOL(firstfetch_probe_enter);

notrace void firstfetch_probe_exit(u32 gate)
{
#ifdef WITH_INSPECT
	if (gate == SHARED)
		current->firstfetch.probes--;
	else if (gate)
#else
	if (gate)
#endif
		firstfetch_resume(gate);
}
EXPORT_SYMBOL(firstfetch_probe_exit);
NOKPROBE_SYMBOL(firstfetch_probe_exit);

void firstfetch_end(void)
{
	struct firstfetch_task *t = &current->firstfetch;

	call_hook(t, 0, event, t, FIRSTFETCH_END, NULL);
#ifdef WITH_INSPECT
	if (t->scope.ticket & FIRSTFETCH_VOUCHED)
		static_branch_dec(&firstfetch_key);
#endif
	t->scope.ticket = 0;
}
EXPORT_SYMBOL(firstfetch_end);

void __firstfetch_next_request(void)
{
	u32 depth = current->firstfetch.scope.ticket & FIRSTFETCH_DEPTH;

	firstfetch_close();
	firstfetch_open_request(depth);
}
EXPORT_SYMBOL(__firstfetch_next_request);

void __firstfetch_next_message(void)
{
	struct firstfetch_task *t = &current->firstfetch;

	if (t->scope.ticket & FIRSTFETCH_STARTED)
		call_hook(t, FIRSTFETCH_OPEN, event, t, FIRSTFETCH_MESSAGE, NULL);
}

void firstfetch_exit(void)
{
	struct firstfetch_task *t = &current->firstfetch;

	if (READ_ONCE(t->cache))
		call_hook(t, 0, event, t, FIRSTFETCH_EXIT, NULL);
}

#ifdef WITH_INSPECT
#ifdef CONFIG_FIRSTFETCH_INSPECT
DEFINE_STATIC_KEY_FALSE(firstfetch_tracers_key);
EXPORT_SYMBOL(firstfetch_tracers_key);

void firstfetch_prepare(void)
{
	struct firstfetch_task *t = &current->firstfetch;

	if (in_scope(t) && t->scope.ticket & FIRSTFETCH_TRACED)
		call_hook(t, FIRSTFETCH_OPEN, event, t, FIRSTFETCH_PREPARE, NULL);
}
EXPORT_SYMBOL(firstfetch_prepare);

DEFINE_STATIC_KEY_FALSE(firstfetch_writes_key);
EXPORT_SYMBOL(firstfetch_writes_key);

void firstfetch_wrote(const void __user *dst, const void *src, size_t n)
{
	struct firstfetch_task *t = &current->firstfetch;

	if (!n || !in_scope(t) || t->probes ||
	    !(t->scope.ticket & (FIRSTFETCH_STARTED | FIRSTFETCH_TRACED)))
		return;
	firstfetch_busy(t);
	static_call_cond(firstfetch_hook_wrote)((unsigned long)untagged_addr(dst), src, n, t);
	firstfetch_resume(FIRSTFETCH_OPEN);
}
EXPORT_SYMBOL(firstfetch_wrote);

void firstfetch_wrote_word(const void __user *dst, u64 val, size_t n)
{
	firstfetch_wrote(dst, &val, n);
}
EXPORT_SYMBOL(firstfetch_wrote_word);

/* A probe that read in the middle of this could end a stream behind its back. */
NOKPROBE_SYMBOL(firstfetch_copy);
#ifdef WITH_ARM64
NOKPROBE_SYMBOL(firstfetch_stream);
#ifdef CONFIG_ARM64_MTE
NOKPROBE_SYMBOL(firstfetch_copy_tagged);
#endif
#endif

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
#ifndef WITH_ARM64
	struct firstfetch_task *t = &current->firstfetch;
#endif
	u32 flags = string ? FIRSTFETCH_STRING : 0;

	if (!n || !in_traced_scope())
		return -EOPNOTSUPP;
	if (!firstfetch_active()) {
#ifdef WITH_ARM64
#ifdef __NR_uretprobe
#ifdef SINCE_LINUX_7_3
		/* A uprobe may run in a call of its own, which it does not watch. */
		if (current->firstfetch.nr == __NR_uprobe ||
		    current->firstfetch.nr == __NR_uretprobe)
#else
		/* A uretprobe runs in a call of its own, which it does not watch. */
		if (current->firstfetch.nr == __NR_uretprobe)
#endif
			return -EOPNOTSUPP;
#endif
		atomic_long_inc(&firstfetch_missed_reads);
#elif defined(SINCE_LINUX_7_3)
		/* A uprobe may run in a call of its own, which it does not watch. */
		if (t->nr != __NR_uprobe && t->nr != __NR_uretprobe)
			atomic_long_inc(&firstfetch_missed_reads);
#else
		/* A uretprobe runs in a call of its own, which it does not watch. */
		if (t->nr != __NR_uretprobe)
			atomic_long_inc(&firstfetch_missed_reads);
#endif
		return -EOPNOTSUPP;
	}
	if (may_fault)
		return traced_length(firstfetch_read(dst, src, n, flags | FIRSTFETCH_TRACER));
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
	struct firstfetch_task *t = &current->firstfetch;

	if (!firstfetch_monitored())
		return false;
	/* The provider cannot be asked, and a supervisor's bytes must stand. */
	if (!in_scope(t))
		return t->scope.ticket & FIRSTFETCH_VOUCHED;
	return call_hook(t, FIRSTFETCH_OPEN, holds, (unsigned long)untagged_addr(src), n, t);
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
	if (!(t->scope.ticket & FIRSTFETCH_VOUCHED)) {
		r = firstfetch_read(NULL, src, 0, flags);
		if (r.status != FIRSTFETCH_DONE)
			return r.status == FIRSTFETCH_BYPASS ? -EOPNOTSUPP : -ENOMEM;
		static_branch_inc(&firstfetch_key);
		t->scope.ticket |= FIRSTFETCH_VOUCHED | FIRSTFETCH_CLEANUP;
	}

	r = firstfetch_read(dst, src, n, flags);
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
#ifdef WITH_ARM64
/* Where a static call is only a pointer, interrupt every CPU as patching would. */
#define set_hook(hook, func) do {					\
	static_call_update(firstfetch_hook_##hook, func);		\
	if (!IS_ENABLED(CONFIG_HAVE_STATIC_CALL))			\
		kick_all_cpus_sync();					\
} while (0)

#endif
/*
 * Hooks change one at a time, while calls are in flight. A fetch can ask for
 * FIRSTFETCH_END or pin a page, so the provider must hear of every event for
 * as long as it can see a fetch. The static key, which the marks test, and the
 * event hook therefore come first and go last.
 */
int firstfetch_attach(const struct firstfetch_hooks *hooks)
{
	if (atomic_xchg(&attached, 1))
		return -EBUSY;
	static_branch_inc(&firstfetch_key);
#ifdef WITH_ARM64
	set_hook(event, hooks->event);
	set_hook(holds, hooks->holds ?: absent_holds);
	set_hook(read, hooks->read);
	set_hook(copy, hooks->copy);
	set_hook(word, hooks->word);
	set_hook(wrote, hooks->wrote);
#else
	static_call_update(firstfetch_hook_event, hooks->event);
#ifdef WITH_INSPECT
	static_call_update(firstfetch_hook_holds, hooks->holds ?: absent_holds);
#endif
	static_call_update(firstfetch_hook_read, hooks->read);
	static_call_update(firstfetch_hook_copy, hooks->copy);
	static_call_update(firstfetch_hook_word, hooks->word);
#ifdef WITH_INSPECT
	static_call_update(firstfetch_hook_wrote, hooks->wrote);
#endif
#endif
	return 0;
}
EXPORT_SYMBOL_GPL(firstfetch_attach);

void firstfetch_detach(void)
{
	struct task_struct *p, *t;
	bool busy;

	WRITE_ONCE(firstfetch_template.word, 0);
#ifdef WITH_ARM64
	set_hook(wrote, (void *)NULL);
	set_hook(word, absent_word);
	set_hook(copy, absent_copy);
	set_hook(read, absent_read);
	set_hook(holds, absent_holds);
	set_hook(event, absent_event);
#else
#ifdef WITH_INSPECT
	static_call_update(firstfetch_hook_wrote, (void *)NULL);
#endif
	static_call_update(firstfetch_hook_word, absent_word);
	static_call_update(firstfetch_hook_copy, absent_copy);
	static_call_update(firstfetch_hook_read, absent_read);
#ifdef WITH_INSPECT
	static_call_update(firstfetch_hook_holds, absent_holds);
#endif
	static_call_update(firstfetch_hook_event, absent_event);
#endif
	static_branch_dec(&firstfetch_key);
	/*
#ifdef WITH_ARM64
	 * Changing the hooks interrupted every CPU, so a task that reached an
#else
	 * Patching the calls interrupted every CPU, so a task that reached an
#endif
	 * old hook is seen to be busy. One that is not can never reach one.
	 */
	do {
		busy = false;
		/* Not tasklist_lock, for which others would wait with interrupts off. */
		rcu_read_lock();
		for_each_process_thread(p, t) {
			/* Orders the caller's frees after the hook's last access. */
			if (smp_load_acquire(&t->firstfetch.scope.gate) == FIRSTFETCH_BUSY) {
				busy = true;
			} else {
				WRITE_ONCE(t->firstfetch.cache, NULL);
				WRITE_ONCE(t->firstfetch.ready, false);
			}
		}
		rcu_read_unlock();
		if (busy)
			fsleep(USEC_PER_MSEC);
	} while (busy);
	/* A full barrier, which orders the frees after tasks that have left the list. */
	atomic_xchg(&attached, 0);
}
EXPORT_SYMBOL_GPL(firstfetch_detach);

static int __init firstfetch_setup(char *arg)
{
	bool on;

	if (kstrtobool(arg, &on))
		return 0;
	firstfetch_boot_off = !on;
	return 1;
}
__setup("firstfetch=", firstfetch_setup);
