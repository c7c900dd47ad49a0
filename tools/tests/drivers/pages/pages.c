// SPDX-License-Identifier: GPL-2.0
/* Each way to read a shared page has a field of its own, so a report's field says which it was. */
#include <linux/completion.h>
#include <linux/hrtimer.h>
#include <linux/io.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "pages.h"

struct reported {
	u32 inserted, remapped_slab, faulted_pfn, vmalloced, pinned, forked;
	u32 alias, copied, compared, helper, thrice, marked, migrated;
	u32 work, timer, interrupt;
};

struct quiet {
	u32 overwritten, each_call, each_work, each_cpu, polled, unmapped;
};

static void *pages[NR_KINDS];
static struct page *pinned;
static DECLARE_COMPLETION(finished);
static u32 sum;

#define reported(kind)	((struct reported *)pages[kind])
#define quiet(kind)	((struct quiet *)(pages[kind] + PAGE_SIZE / 2))
/* With no instrumentation, the optimiser makes one read of these two. */
#define twice(field)	(sum += (field) + (field))

static noinline u32 helper(const struct reported *shared)
{
	return shared->helper;
}

static void trust_in_work(struct work_struct *work)
{
	u32 checked = reported(INSERTED)->work;

	WARN_ON(reported(INSERTED)->work != checked);
}

static void twice_in_timer(struct timer_list *timer)
{
	twice(reported(INSERTED)->timer);
	complete(&finished);
}

static enum hrtimer_restart twice_in_interrupt(struct hrtimer *timer)
{
	twice(reported(INSERTED)->interrupt);
	complete(&finished);
	return HRTIMER_NORESTART;
}

static void read_in_each_context(void)
{
	static DECLARE_WORK(work, trust_in_work);
	static DEFINE_TIMER(timer, twice_in_timer);
	static struct hrtimer hrtimer;

	schedule_work(&work);
	flush_work(&work);
	mod_timer(&timer, jiffies);
	wait_for_completion(&finished);
	hrtimer_init(&hrtimer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
	hrtimer.function = twice_in_interrupt;
	hrtimer_start(&hrtimer, NSEC_PER_USEC, HRTIMER_MODE_REL_HARD);
	wait_for_completion(&finished);
	hrtimer_cancel(&hrtimer);
}

static int read_on_two_cpus(const struct reported *shared)
{
	int err = set_cpus_allowed_ptr(current, cpumask_of(0));

	sum += shared->migrated;
	err = err ?: set_cpus_allowed_ptr(current, cpumask_of(1));
	sum += shared->migrated;
	return err;
}

static int read_in_each_way(const struct reported *shared)
{
	struct page *page = virt_to_page(shared);
	const struct reported *alias = vmap(&page, 1, VM_MAP, PAGE_KERNEL);
	u32 copy;

	if (!alias)
		return -ENOMEM;
	sum += shared->alias + alias->alias;
	vunmap(alias);

	sum += shared->copied;
	memcpy(&copy, &shared->copied, sizeof(copy));
	sum += shared->compared + memcmp(&copy, &shared->compared, sizeof(copy));
	sum += helper(shared) + helper(shared);
	sum += READ_ONCE(shared->marked) + READ_ONCE(shared->marked);

	sum += shared->thrice;
	sum += shared->thrice * 2;
	sum += shared->thrice * 3;

	read_in_each_context();
	return read_on_two_cpus(shared);
}

static void once_in_work(struct work_struct *work)
{
	sum += quiet(INSERTED)->each_work;
}

static void once_more_in_work(struct work_struct *work)
{
	sum -= quiet(INSERTED)->each_work;
}

static void once_on_a_cpu(void *unused)
{
	sum += quiet(INSERTED)->each_cpu;
}

static void read_harmlessly(const struct quiet *shared, unsigned long turns)
{
	static DECLARE_WORK(first, once_in_work);
	static DECLARE_WORK(second, once_more_in_work);
	const struct quiet *other = quiet(VMALLOCED);
	u32 checked = other->overwritten;
	struct quiet copy;

	copy = *other;
	copy.overwritten = checked;
	barrier_data(&copy);

	if (turns & 1)
		sum += shared->each_call;
	else
		sum -= shared->each_call;

	sum += shared->each_work;
	schedule_work_on(0, &first);
	schedule_work_on(0, &second);
	flush_work(&first);
	flush_work(&second);

	guard(preempt)();
	sum += shared->each_cpu;
	smp_call_function(once_on_a_cpu, NULL, true);

	while (turns--)
		sum += READ_ONCE(shared->polled);
}

static long pages_ioctl(struct file *file, unsigned int request, unsigned long arg)
{
	switch (request) {
	case READ_EACH_KIND:
		twice(reported(INSERTED)->inserted);
		twice(reported(REMAPPED_SLAB)->remapped_slab);
		twice(reported(FAULTED_PFN)->faulted_pfn);
		twice(reported(VMALLOCED)->vmalloced);
		return 0;
	case READ_IN_EACH_WAY:
		return read_in_each_way(reported(INSERTED));
	case READ_HARMLESSLY:
		read_harmlessly(quiet(INSERTED), arg);
		return 0;
	case READ_AFTER_FORK:
		twice(reported(REMAPPED_SLAB)->forked);
		return 0;
	case READ_AFTER_UNMAP:
		for (int kind = 0; kind < NR_KINDS; kind++)
			twice(quiet(kind)->unmapped);
		return 0;
	case PIN:
		return pin_user_pages_fast(arg, 1, FOLL_WRITE, &pinned) == 1 ? 0 : -EFAULT;
	case READ_PINNED:
		twice(((struct reported *)page_address(pinned))->pinned);
		unpin_user_page(pinned);
		return 0;
	default:
		return -ENOTTY;
	}
}

static vm_fault_t pages_fault(struct vm_fault *vmf)
{
	return vmf_insert_pfn(vmf->vma, vmf->address, PHYS_PFN(virt_to_phys(pages[FAULTED_PFN])));
}

static int pages_mmap(struct file *file, struct vm_area_struct *vma)
{
	static const struct vm_operations_struct on_demand = { .fault = pages_fault };
	unsigned long slab = PHYS_PFN(virt_to_phys(pages[REMAPPED_SLAB]));

	switch (vma->vm_pgoff) {
	case INSERTED:
		return vm_insert_page(vma, vma->vm_start, virt_to_page(pages[INSERTED]));
	case REMAPPED_SLAB:
		return remap_pfn_range(vma, vma->vm_start, slab, PAGE_SIZE, vma->vm_page_prot);
	case FAULTED_PFN:
		vm_flags_set(vma, VM_PFNMAP);
		vma->vm_ops = &on_demand;
		return 0;
	case VMALLOCED:
		return remap_vmalloc_range(vma, pages[VMALLOCED], 0);
	default:
		return -EINVAL;
	}
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = pages_ioctl,
	.mmap = pages_mmap,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "pages",
	.fops = &operations,
};

/* It cannot be unloaded, so its pages are never freed. */
static int __init pages_init(void)
{
	pages[INSERTED] = (void *)get_zeroed_page(GFP_KERNEL);
	pages[REMAPPED_SLAB] = kzalloc(PAGE_SIZE, GFP_KERNEL);
	pages[FAULTED_PFN] = (void *)get_zeroed_page(GFP_KERNEL);
	pages[VMALLOCED] = vmalloc_user(PAGE_SIZE);
	for (int kind = 0; kind < NR_KINDS; kind++)
		if (!pages[kind])
			return -ENOMEM;
	return misc_register(&device);
}
module_init(pages_init);

MODULE_DESCRIPTION("Reads of shared pages, for testing firstfetch");
MODULE_LICENSE("GPL");
