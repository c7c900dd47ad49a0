/* SPDX-License-Identifier: GPL-2.0 */
/* What the selftests need to know of the processor. */
#ifndef FIRSTFETCH_SELFTESTS_ARCH_H
#define FIRSTFETCH_SELFTESTS_ARCH_H

#include <sys/syscall.h>

/* The module's names of the ABIs, and a call in which pause() sleeps. */
#if defined(__x86_64__) || defined(__i386__)
#define FF_NATIVE	"x86_64"
#define FF_COMPAT	"i386"
#define FF_SYS_PAUSE	SYS_pause
#else
#define FF_NATIVE	"aarch64"
#define FF_COMPAT	"arm"
#define FF_SYS_PAUSE	SYS_ppoll
#endif

#define FF_QUOTE(text)	#text
#define FF_TEXT(macro)	FF_QUOTE(macro)
/* In a 64-bit program, a call's number as text, and the call as reports name it. */
#define FF_NR(name)	FF_TEXT(SYS_##name)
#define FF_CALL(name)	FF_NATIVE ":" FF_TEXT(SYS_##name)

/* What a frame pointer leads to. */
struct ff_frame {
	struct ff_frame *next;
#ifdef __arm__
	unsigned long stack;
#endif
	unsigned long caller;
};

/* Makes a system call with the frame pointer at @frame. */
static inline long ff_syscall_in_frame(long nr, long a, long b, struct ff_frame *frame)
{
#if defined(__x86_64__)
	asm volatile("xchg %%rbx, %%rbp; syscall; xchg %%rbx, %%rbp"
		     : "+a"(nr) : "D"(a), "S"(b), "b"(frame) : "rcx", "r11", "memory");
#elif defined(__i386__)
	asm volatile("xchg %%esi, %%ebp; int $0x80; xchg %%esi, %%ebp"
		     : "+a"(nr) : "b"(a), "c"(b), "S"(frame) : "memory");
#elif defined(__aarch64__)
	asm volatile("mov x8, %0; mov x0, %1; mov x1, %2; mov x9, x29; mov x29, %3\n"
		     "svc #0; mov x29, x9; mov %0, x0"
		     : "+&r"(nr) : "r"(a), "r"(b), "r"(frame) : "x0", "x1", "x8", "x9", "memory");
#else
	/* Here it points just past the frame. */
	asm volatile("mov r7, %0; mov r0, %1; mov r1, %2; mov r4, r11; mov r11, %3\n"
		     "svc #0; mov r11, r4; mov %0, r0"
		     : "+&r"(nr) : "r"(a), "r"(b), "r"(frame + 1) : "r0", "r1", "r4", "r7", "memory");
#endif
	return nr;
}

#endif /* FIRSTFETCH_SELFTESTS_ARCH_H */
