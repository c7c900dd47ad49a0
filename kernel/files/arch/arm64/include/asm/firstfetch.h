/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Double-fetch protection and memory tags.
 *
 * The provider knows memory by its untagged address, and may read bytes that
 * belong to another allocation than the one being fetched. So it reads with
 * tag checks overridden. kernel/firstfetch.c makes the checks for it, through
 * the caller's own pointer, and the provider never sees a fault inside a page.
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

/* access_ok() comes first, as it takes a tag only from a task that has asked for them. */
#define firstfetch_address(src)	untagged_addr(mask_user_address(src))

static noinline __maybe_unused unsigned long
copy_user_any_tag(void *to, const void __user *from, unsigned long n)
{
	firstfetch_ignore_tags(true);
	n = __arch_copy_from_user(to, from, n);
	firstfetch_ignore_tags(false);
	return n;
}

/* A copy from an untagged user address, which no hook sees. */
static __always_inline unsigned long copy_user_generic(void *to, const void *from, unsigned long n)
{
	const void __user *src = __uaccess_mask_ptr((__force const void __user *)from);

	if (likely(!firstfetch_tags_checked()))
		return __arch_copy_from_user(to, src, n);
	return copy_user_any_tag(to, src, n);
}

#endif /* __ASM_FIRSTFETCH_H */
