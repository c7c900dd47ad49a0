// SPDX-License-Identifier: GPL-2.0
/* How the kernel has placed the one kprobe that a test has set. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "controls.h"

#define INT3 0xcc

const char *ff_kprobe_listing(void)
{
	static char list[FF_PAGE];

	ff_mount_debug();
	if (ff_read_file("/sys/kernel/debug/kprobes/list", list, sizeof(list)) <= 0)
		ff_die("no kprobe is listed");
	return list;
}

static uint8_t kernel_byte(uint64_t addr)
{
	uint8_t byte;

	ff_read_kernel(addr, &byte, 1);
	return byte;
}

/* The list calls a kprobe optimised as soon as that is planned, so wait for its int3 to go. */
bool ff_kprobe_is_jump(void)
{
	const char *list = ff_kprobe_listing();
	double deadline = ff_now() + FF_PATIENCE;

	if (!strstr(list, "[OPTIMIZED]"))
		return strstr(list, "[FTRACE]");
	while (kernel_byte(strtoull(list, NULL, 16)) == INT3) {
		if (ff_now() > deadline)
			return false;
		usleep(10 * 1000);
	}
	return true;
}

bool ff_await_kprobe_jump(void)
{
	double deadline = ff_now() + FF_PATIENCE;

	while (!ff_kprobe_is_jump() && ff_now() < deadline)
		usleep(10 * 1000);
	return ff_kprobe_is_jump();
}
