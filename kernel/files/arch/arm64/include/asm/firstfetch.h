/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Double-fetch protection and memory tags.
 *
 * The provider knows memory by its untagged address. Its quick steps read
 * through the caller's own pointer, so the processor checks the tags. Its read
 * hook may read bytes of another allocation than the one being fetched, so it
 * overrides the checks, and kernel/firstfetch.c makes them for it.
 */
#ifndef __ASM_FIRSTFETCH_H
#define __ASM_FIRSTFETCH_H

#include <linux/uaccess.h>

/* Whether a wrong tag fails this task's reads. See mte_disable_tco_entry(). */
static __always_inline bool firstfetch_tags_checked(void)
{
	return system_supports_mte() && current->thread.sctlr_user & BIT(SCTLR_EL1_TCF0_SHIFT);
}

/* Only an exception restores the override, so call nothing that sleeps while it is @on. */
static __always_inline void firstfetch_ignore_tags(bool on)
{
	if (likely(!firstfetch_tags_checked()))
		return;
	if (on)
		asm volatile(SET_PSTATE_TCO(1) : : : "memory");
	else
		asm volatile(SET_PSTATE_TCO(0) : : : "memory");
}

/* How many of @n bytes, at their end, lie past a wrong tag or another fault. */
static __always_inline size_t firstfetch_mismatched(const void __user *src, size_t n)
{
	if (likely(!firstfetch_tags_checked()) || !n)
		return 0;
	firstfetch_resume(FIRSTFETCH_OPEN);
	return probe_subpage_writeable((char __user *)src, n);
}

/* access_ok() comes first, as it takes a tag only from a task that has asked for them. */
#define firstfetch_address(src)	untagged_addr(mask_user_address(src))

#endif /* __ASM_FIRSTFETCH_H */
