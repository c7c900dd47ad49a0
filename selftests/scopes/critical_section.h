/* SPDX-License-Identifier: GPL-2.0 */
/* A system call that ends in an rseq critical section, although it fetched a null rseq_cs. */
#ifndef FIRSTFETCH_SELFTESTS_CRITICAL_SECTION_H
#define FIRSTFETCH_SELFTESTS_CRITICAL_SECTION_H

#include <sys/rseq.h>
#include <sys/syscall.h>

#include "lib/lib.h"

/* Makes the script fetch rseq_cs, set it to @cs and sleep. */
static void enter_during_the_call(struct ffx *fx, struct rseq_cs *cs)
{
	struct rseq *area = __builtin_thread_pointer() + __rseq_offset;
	uint64_t pointer = (uintptr_t)cs;

	ffx_add(fx, FFX_COPY, &area->rseq_cs, sizeof(pointer));
	ffx_poke(fx, &area->rseq_cs, &pointer, sizeof(pointer));
	ffx_sleep(fx, 50000);
}

/* Runs the script from within an rseq critical section; returns whether that aborted. */
static bool run_in_critical_section(struct ffx *fx, struct rseq_cs *cs)
{
	long ret = SYS_ioctl;
	int aborted;

#ifdef __aarch64__
	asm volatile("	adr x9, 1f; str x9, %[start]\n"
		     "	mov x9, 8; str x9, %[length]\n"
		     "	adr x9, 3f; str x9, %[abort]\n"
		     "	mov x8, %[ret]; mov x0, %[fd]; mov x1, %[request]\n"
		     "1:	svc #0\n"
		     "	mov %w[aborted], 0\n"
		     "2:	b 4f\n"
		     "	.inst %c[signature]\n"
		     "3:	mov %w[aborted], 1\n"
		     "4:	mov %[ret], x0\n"
		     : [ret] "+&r"(ret), [aborted] "=&r"(aborted), [start] "=m"(cs->start_ip),
		       [length] "=m"(cs->post_commit_offset), [abort] "=m"(cs->abort_ip)
		     : [fd] "r"((long)fx->fd), [request] "r"((long)FFX_IOC_RUN),
		       [signature] "i"((long)RSEQ_SIG)
		     : "x0", "x1", "x8", "x9", "memory");
#else
	asm volatile("	lea 1f(%%rip), %%rcx\n"
		     "	mov %%rcx, %[start]\n"
		     "	movq $2f - 1f, %[length]\n"
		     "	lea 3f(%%rip), %%rcx\n"
		     "	mov %%rcx, %[abort]\n"
		     "1:	syscall\n"
		     "	mov $0, %[aborted]\n"
		     "2:	jmp 4f\n"
		     "	.long %c[signature]\n"
		     "3:	mov $1, %[aborted]\n"
		     "4:\n"
		     : "+a"(ret), [aborted] "=&r"(aborted), [start] "=m"(cs->start_ip),
		       [length] "=m"(cs->post_commit_offset), [abort] "=m"(cs->abort_ip)
		     : "D"(fx->fd), "S"(FFX_IOC_RUN), [signature] "i"(RSEQ_SIG)
		     : "rcx", "r11", "memory");
#endif
	return !ret && aborted;
}

#endif /* FIRSTFETCH_SELFTESTS_CRITICAL_SECTION_H */
