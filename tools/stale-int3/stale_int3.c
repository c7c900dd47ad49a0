// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps an emulated guest alive when QEMU runs an INT3 that is no longer there.
 *
 * Linux patches live code by writing an INT3 first, and the new opcode last.
 * QEMU drops its translation of that code just before such a store, not after.
 * If the host holds the storing CPU up in between, another CPU translates the
 * INT3 again, and keeps running it once the kernel has stopped expecting it.
 *
 * No processor does that. tools/vm loads this only into emulated guests.
 */
#include <linux/kdebug.h>
#include <linux/module.h>

#include <asm/special_insns.h>
#include <asm/text-patching.h>
#include <asm/trapnr.h>

static unsigned long caught;
module_param(caught, ulong, 0444);

/* A store that changes nothing, which makes QEMU translate the code afresh. */
static void touch(u8 *code)
{
	unsigned long cr0 = read_cr0();

	asm volatile("mov %1, %%cr0; lock orb $0, %0; mov %2, %%cr0"
		     : "+m" (*code) : "r" (cr0 & ~X86_CR0_WP), "r" (cr0) : "cc");
}

static int on_die(struct notifier_block *block, unsigned long what, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;
	u8 *code;

	if (what != DIE_INT3 || user_mode(regs))
		return NOTIFY_DONE;
	code = (u8 *)regs->ip - INT3_INSN_SIZE;
	/* A real INT3, or a real INT $3, is the kernel's to report. */
	if (*code == INT3_INSN_OPCODE || *code == X86_TRAP_BP)
		return NOTIFY_DONE;
	touch(code);
	regs->ip = (unsigned long)code;
	caught++;
	return NOTIFY_STOP;
}

static struct notifier_block notifier = { .notifier_call = on_die, .priority = INT_MIN };

static int __init stale_int3_init(void)
{
	return register_die_notifier(&notifier);
}
module_init(stale_int3_init);

MODULE_DESCRIPTION("Works around QEMU's stale translations of patched code");
MODULE_LICENSE("GPL");
