// SPDX-License-Identifier: GPL-2.0
/* The patch reads a signal frame in fewer pieces. Each field still counts, and is read once. */
#include <signal.h>
#include <sys/auxv.h>

#include "lib/harness.h"

#define FPSR_INEXACT	0x10
#define FPCR_TO_ZERO	(3 << 22)
#define PATTERN		0x0123456789abcdefUL

FF_CONTROLLED_FIXTURE(sigreturn);

static void (*edit)(mcontext_t *);

/* The record with that magic, which is 0 for the terminator. */
static void *record(mcontext_t *context, uint32_t magic)
{
	struct _aarch64_ctx *head = (void *)context->__reserved;

	while (head->magic != magic && head->size)
		head = (void *)head + head->size;
	if (head->magic != magic)
		_exit(KSFT_FAIL);
	return head;
}

static void handler(int signo, siginfo_t *info, void *context)
{
	mcontext_t *saved = &((ucontext_t *)context)->uc_mcontext;
	struct fpsimd_context *fpsimd = record(saved, FPSIMD_MAGIC);

	saved->pc += 4;
	saved->regs[30] = PATTERN;
	fpsimd->fpsr = FPSR_INEXACT;
	fpsimd->fpcr = FPCR_TO_ZERO;
	fpsimd->vregs[31] = ~PATTERN;
	if (edit)
		edit(saved);
}

/* Takes a trap, and returns whether what the handler wrote reached the registers. */
static bool returns_edited(void)
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO };
	uint64_t x30, v31, fpsr, fpcr;

	if (sigaction(SIGTRAP, &action, NULL))
		ff_die("sigaction");
	asm volatile("brk #0; mov %0, x30; fmov %1, d31; mrs %2, fpsr; mrs %3, fpcr; msr fpcr, xzr"
		     : "=r" (x30), "=r" (v31), "=r" (fpsr), "=r" (fpcr) : : "x30", "v31", "memory");
	return x30 == PATTERN && v31 == ~PATTERN && fpsr == FPSR_INEXACT && fpcr == FPCR_TO_ZERO;
}

static bool is_rejected(void (*how)(mcontext_t *))
{
	pid_t child = fork();

	if (child < 0)
		ff_die("fork");
	if (!child) {
		edit = how;
		_exit(returns_edited());
	}
	return ff_wait(child) == 128 + SIGSEGV;
}

/* Continues the frame in extra space, which holds only a terminator. */
static void add_extra(mcontext_t *saved)
{
	struct extra_context *extra = record(saved, 0);

	memset(extra, 0, sizeof(*extra) + 32);
	extra->head = (struct _aarch64_ctx){ EXTRA_MAGIC, sizeof(*extra) };
	extra->datap = (uintptr_t)(extra + 1) + 16;
	extra->size = 16;
}

static void misplace_extra(mcontext_t *saved)
{
	add_extra(saved);
	((struct extra_context *)record(saved, EXTRA_MAGIC))->datap += 16;
}

static void lengthen_vectors(mcontext_t *saved)
{
	((struct sve_context *)record(saved, SVE_MAGIC))->vl += 16;
}

static void claim_streaming_mode(mcontext_t *saved)
{
	((struct sve_context *)record(saved, SVE_MAGIC))->flags = 1;
}

TEST_F(sigreturn, restores_each_field_from_one_fetch)
{
	long before = variant->loaded ? ff_baseline("double_fetches") : 0;

	EXPECT_TRUE(returns_edited());
	edit = add_extra;
	EXPECT_TRUE(returns_edited());
	if (variant->loaded)
		EXPECT_EQ(before, ff_stat("double_fetches"));
}

TEST_F(sigreturn, rejects_a_wrong_field)
{
	EXPECT_TRUE(is_rejected(misplace_extra));
}

TEST_F(sigreturn, rejects_a_wrong_sve_field)
{
	if (!(getauxval(AT_HWCAP) & HWCAP_SVE))
		SKIP(return, "needs a CPU with SVE");
	EXPECT_TRUE(is_rejected(lengthen_vectors));
	EXPECT_TRUE(is_rejected(claim_streaming_mode));
}

TEST_HARNESS_MAIN
