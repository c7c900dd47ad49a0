// SPDX-License-Identifier: GPL-2.0
/* The fresh reads of code that the default test kernel does not build. */
#include <fcntl.h>
#include <linux/comedi.h>
#include <sys/mman.h>
#include <sys/rseq.h>
#include <sys/syscall.h>

#include "sites/sites.h"

/* The BIOS, which /dev/mem maps without a struct page. */
#define ROM		0xf0000
#define ANALOG_OUT	1

FF_FIXTURE(fresh);

/* Registering clears a pointer that is left over. The check that follows must not see it. */
TEST_F(fresh, rseq_check)
{
	struct rseq *area = __builtin_thread_pointer() + __rseq_offset;

	ASSERT_EQ(0, syscall(SYS_rseq, area, sizeof(*area), RSEQ_FLAG_UNREGISTER, RSEQ_SIG));
	area->rseq_cs = FF_PAGE;
	ASSERT_EQ(0, syscall(SYS_rseq, area, sizeof(*area), 0, RSEQ_SIG));
	EXPECT_EQ(0, area->rseq_cs);
}

/* The call reads a private mapping, and then its own write has the kernel copy the page. */
TEST_F(fresh, copy_on_write_of_a_pfn_mapping)
{
	char *page = mmap(NULL, FF_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE,
			  MUST(open("/dev/mem", O_RDONLY)), ROM);
	long long before;

	ASSERT_NE(MAP_FAILED, page);
	ffx_add(&self->fx, FFX_COPY, page, 8);
	ffx_own_output(&self->fx, page + 8, 'a', FFX_BY_COPY);
	before = ff_baseline("double_fetches");
	ASSERT_EQ(0, ffx_run(&self->fx));
	EXPECT_EQ(before, ff_stat("double_fetches"));
	EXPECT_TRUE(ff_all(page + 8, 'a', 8));
}

/* The device is comedi_test's. Channel 1's value passes through @word to channel 0. */
TEST_F(fresh, comedi_instruction_list)
{
	unsigned int value = 2, word = 1, result = 0;
	struct comedi_insn steps[] = {
		{ INSN_WRITE, 1, &value, ANALOG_OUT, 1 },
		{ INSN_WRITE, 1, &word, ANALOG_OUT, 0 },
		{ INSN_READ, 1, &word, ANALOG_OUT, 1 },
		{ INSN_WRITE, 1, &word, ANALOG_OUT, 0 },
		{ INSN_READ, 1, &result, ANALOG_OUT, 0 },
	};
	struct comedi_insnlist list = { ARRAY_SIZE(steps), steps };

	ASSERT_EQ(list.n_insns, ioctl(MUST(open("/dev/comedi0", O_RDWR)), COMEDI_INSNLIST, &list));
	EXPECT_EQ(value, result);
}

TEST_HARNESS_MAIN
