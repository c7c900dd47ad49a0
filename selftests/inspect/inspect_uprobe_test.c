// SPDX-License-Identifier: GPL-2.0
/*
 * A probe on a program's function is no part of a system call, although the
 * kernel may run it within one. TLS tracers read whole records there.
 */
#include "inspect/monitor.h"
#include "lib/harness.h"

/* It reads for whatever probe runs it. */
#define PROGRAM "on_null_write"

FIXTURE(uprobe) {
	struct monitor *monitor;
};

FIXTURE_VARIANT(uprobe) {
	bool on_return;
};

FIXTURE_VARIANT_ADD(uprobe, entry) { .on_return = false };
FIXTURE_VARIANT_ADD(uprobe, exit) { .on_return = true };

#ifdef __clang__
#define noipa optnone
#endif

static __attribute__((noipa)) void plain(void)
{
	asm volatile("nop");
}

#ifdef __x86_64__
/* Linux 7.3 turns a probe on this NOP into a system call, after its first hit. 6.12 refuses it. */
static __attribute__((naked, noipa)) void long_nop(void)
{
	asm(".byte 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0; ret");
}

#define has_uprobe_call() (ff_linux_major() >= 7)
#else
#define long_nop plain
#define has_uprobe_call() false
#endif

FIXTURE_SETUP(uprobe)
{
	ASSERT_EQ(0, ff_reload("tracers=on"));
	self->monitor = monitor_load();
	monitor_attach_to_function(PROGRAM, has_uprobe_call() ? "long_nop" : "plain",
				   variant->on_return);
}

FF_UNLOADING_TEARDOWN(uprobe);

TEST_F(uprobe, reads_any_size_afresh)
{
	static const size_t sizes[] = { 1024, 4096, MONITOR_READ_MAX };
	void (*probed)(void) = has_uprobe_call() ? long_nop : plain;
	struct monitor *monitor = self->monitor;
	int runs = 0;

	monitor->flip = true;
	for (int helper = PROBE_READ_USER; helper <= PROBE_READ_USER_STR; helper++) {
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
			memset(monitor->path, 'a' + runs, sizes[i] - 1);
			monitor->path[sizes[i] - 1] = '\0';
			monitor->helper = helper;
			monitor->len = sizes[i];
			probed();
			runs++;

			/* The monitor reads, flips a byte, and keeps what it reads next. */
			EXPECT_EQ(0, memcmp(monitor->seen, monitor->path, sizes[i]))
				TH_LOG("helper %d, %zu bytes: %lld", helper, sizes[i],
				       monitor->result);
		}
	}
	EXPECT_EQ(runs, monitor->runs);
	EXPECT_EQ(runs, monitor->changed);
	EXPECT_EQ(0, monitor->failed);
	EXPECT_EQ(0, ff_stat("refused") + ff_stat("changed"));
}

TEST_HARNESS_MAIN
