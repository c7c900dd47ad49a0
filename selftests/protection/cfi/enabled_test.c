// SPDX-License-Identifier: GPL-2.0
/*
 * The running arm64 kernel checks the type of its indirect calls. A failed check
 * is an oops, so this looks for the checks in its text and does not provoke one.
 */
#include "lib/harness.h"

#define IS_INDIRECT_CALL(insn)	(((insn) & 0xfffffc1f) == 0xd63f0000)	/* blr xN */
#define IS_KCFI_TRAP(insn)	(((insn) & 0xffff801f) == 0xd4300000)	/* brk #0x8000..0x83ff */

static uint64_t symbol(const char *wanted)
{
	FILE *symbols = fopen("/proc/kallsyms", "r");
	unsigned long long addr;
	char name[512];

	while (symbols && fscanf(symbols, "%llx %*c %511s%*[^\n]", &addr, name) == 2) {
		if (!strcmp(name, wanted)) {
			fclose(symbols);
			return addr;
		}
	}
	ff_die("/proc/kallsyms does not have %s", wanted);
}

TEST(indirect_calls_are_checked)
{
	uint64_t start = symbol("_stext");
	size_t size = symbol("_etext") - start, calls = 0, checked = 0;
	uint32_t *text = ff_map(size);

	ff_read_kernel(start, text, size);
	for (size_t i = 1; i < size / sizeof(*text); i++) {
		if (IS_INDIRECT_CALL(text[i])) {
			calls++;
			checked += IS_KCFI_TRAP(text[i - 1]);
		}
	}
	TH_LOG("%zu of %zu indirect calls are checked", checked, calls);
	ASSERT_LT(1000, calls);
	/* Assembly and a few __nocfi functions have no checks. */
	EXPECT_LT(calls * 9 / 10, checked);
}

TEST_HARNESS_MAIN
