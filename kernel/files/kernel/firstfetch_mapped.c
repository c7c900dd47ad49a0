// SPDX-License-Identifier: GPL-2.0
/* Picks the reads of shared pages from those of instrumented code, for a module to judge. */
#include <linux/firstfetch_mapped.h>
#include <linux/interrupt.h>
#include <linux/memblock.h>
#include <linux/mm.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <trace/events/irq.h>
#include <trace/events/sched.h>
#include <trace/events/timer.h>
#include <trace/events/workqueue.h>

static DEFINE_STATIC_KEY_FALSE(watched);
static const struct firstfetch_mapped_hooks *watcher;
/* A probe can run instrumented code from within the watcher. */
static DEFINE_PER_CPU(bool, in_watcher);

/* For each page frame that the machine had as it booted. */
static atomic_t *pfn_mappings __ro_after_init;
static unsigned long frames __ro_after_init;

void firstfetch_mapped_pfn(unsigned long pfn, int change)
{
	if (pfn >= frames || is_zero_pfn(pfn))
		return;
	if (change > 0)
		atomic_inc(&pfn_mappings[pfn]);
	else
		atomic_dec_if_positive(&pfn_mappings[pfn]);
}

/* The folio may be freed or split meanwhile, so this avoids the helpers that assert. */
static __always_inline bool is_shared(unsigned long pfn)
{
	const struct folio *folio = page_folio(pfn_to_page(pfn));

	if (atomic_read(&pfn_mappings[pfn]))
		return true;
	if (likely(folio_test_slab(folio)))
		return false;
	/* A page of the network stack has enough references to look pinned, but no mapping. */
	return folio_mapped(folio) ||
	       (READ_ONCE(folio->mapping) && folio_maybe_dma_pinned((struct folio *)folio));
}

/* The page frame of an address in the direct map or the kernel's image, or a higher number. */
static __always_inline unsigned long linear_frame(unsigned long addr)
{
	if (addr - __START_KERNEL_map < KERNEL_IMAGE_SIZE)
		return PHYS_PFN(addr - __START_KERNEL_map + phys_base);
	return PHYS_PFN(addr - PAGE_OFFSET);
}

/* Nearly every read is ruled out here, with no call. */
static __always_inline bool may_be_shared(const void *src)
{
	unsigned long addr = (unsigned long)src, pfn = linear_frame(addr);

	if (pfn < frames)
		return is_shared(pfn);
	return (addr ^ current_stack_pointer) >= THREAD_SIZE;
}

static bool find_shared_frame(const void *src, unsigned long *pfn)
{
	unsigned int level;
	pte_t *pte;

	*pfn = linear_frame((unsigned long)src);
	if (*pfn >= frames) {
		/* Unlike vmalloc_to_page(), this takes any address. */
		pte = lookup_address((unsigned long)src, &level);
		if (!pte || !pte_present(ptep_get(pte)))
			return false;
		*pfn = PHYS_PFN(slow_virt_to_phys((void *)src));
	}
	return *pfn < frames && pfn_valid(*pfn) && is_shared(*pfn);
}

/* Tells the watcher of @read, or of the end of an operation if there is none. */
static void tell(const struct firstfetch_mapped_read *read)
{
	const struct firstfetch_mapped_hooks *hooks;

	if (in_nmi())
		return;
	guard(irqsave)();
	hooks = READ_ONCE(watcher);
	if (!hooks || __this_cpu_read(in_watcher))
		return;
	__this_cpu_write(in_watcher, true);
	if (read)
		hooks->read(read);
	else
		hooks->end();
	__this_cpu_write(in_watcher, false);
}

/* Tells of the bytes from @start to @end of a read, page by page. */
static noinline void tell_range(struct firstfetch_mapped_read *read, const void *src, void *dst,
				size_t start, size_t end)
{
	unsigned long pfn;

	for (; start < end; start += read->len) {
		size_t offset = offset_in_page(src + start);

		read->len = min(end - start, PAGE_SIZE - offset);
		if (!find_shared_frame(src + start, &pfn))
			continue;
		read->phys = PFN_PHYS(pfn) + offset;
		read->value = dst ? dst + start : NULL;
		tell(read);
	}
}

/* Instrumented code may have user access open. objtool knows this function by name. */
static noinline void firstfetch_mapped_check(const void *src, void *dst,
					     const struct firstfetch_place *place,
					     unsigned long caller, size_t n, unsigned long ip)
{
	unsigned long flags = user_access_save();
	struct firstfetch_mapped_read read = { .place = place, .ip = ip, .caller = caller };
	size_t hole = place->hole_len ? min_t(size_t, place->hole_start, n) : n;

	tell_range(&read, src, dst, 0, hole);
	if (hole < n)
		tell_range(&read, src, dst, hole + place->hole_len, n);
	user_access_restore(flags);
}

u64 firstfetch_mapped_load(const void *src, u64 val, const struct firstfetch_place *place,
			   unsigned long caller)
{
	if (static_branch_unlikely(&watched) && unlikely(may_be_shared(src)))
		firstfetch_mapped_check(src, &val, place, caller, place->size, _RET_IP_);
	return val;
}
EXPORT_SYMBOL(firstfetch_mapped_load);

void firstfetch_mapped_copy(const void *src, void *dst, const struct firstfetch_place *place,
			    unsigned long caller, size_t n)
{
	if (static_branch_unlikely(&watched) && n &&
	    (offset_in_page(src) + n > PAGE_SIZE || may_be_shared(src)))
		firstfetch_mapped_check(src, dst, place, caller, n, _RET_IP_);
}
EXPORT_SYMBOL(firstfetch_mapped_copy);

void firstfetch_mapped_end(void)
{
	if (static_branch_unlikely(&watched))
		tell(NULL);
}
EXPORT_SYMBOL(firstfetch_mapped_end);

void firstfetch_mapped_watch(const struct firstfetch_mapped_hooks *hooks)
{
	WRITE_ONCE(watcher, hooks);
	if (hooks) {
		static_branch_enable(&watched);
	} else {
		static_branch_disable(&watched);
		synchronize_rcu();
	}
}
EXPORT_SYMBOL_GPL(firstfetch_mapped_watch);

/* Outside system calls, the kernel's own tracepoints say where an operation ends. */
#define END_AT(event, args...)						\
	static void end_at_##event(void *data, args)			\
	{								\
		firstfetch_mapped_end();				\
	}

END_AT(irq_handler_exit, int irq, struct irqaction *action, int ret)
END_AT(softirq_exit, unsigned int nr)
END_AT(tasklet_exit, struct tasklet_struct *tasklet, void *func)
END_AT(timer_expire_exit, struct timer_list *timer)
END_AT(hrtimer_expire_exit, struct hrtimer *timer)
END_AT(workqueue_execute_end, struct work_struct *work, work_func_t func)
END_AT(sched_kthread_work_execute_end, struct kthread_work *work, kthread_work_func_t func)
END_AT(sched_process_exit, struct task_struct *task)

#define follow(event)	WARN_ON(register_trace_##event(end_at_##event, NULL))

static int __init firstfetch_mapped_init(void)
{
	pfn_mappings = vcalloc(max_pfn, sizeof(*pfn_mappings));
	if (WARN_ON(!pfn_mappings))
		return -ENOMEM;
	frames = max_pfn;
	follow(irq_handler_exit);
	follow(softirq_exit);
	follow(tasklet_exit);
	follow(timer_expire_exit);
	follow(hrtimer_expire_exit);
	follow(workqueue_execute_end);
	follow(sched_kthread_work_execute_end);
	follow(sched_process_exit);
	return 0;
}
core_initcall(firstfetch_mapped_init);
