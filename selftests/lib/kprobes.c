// SPDX-License-Identifier: GPL-2.0
/* How the kernel has placed the one kprobe that a test has set. */
#include <string.h>
#include <unistd.h>

#include "controls.h"

const char *ff_kprobe_listing(void)
{
	static char list[FF_PAGE];

	ff_mount_debug();
	if (ff_read_file("/sys/kernel/debug/kprobes/list", list, sizeof(list)) <= 0)
		ff_die("no kprobe is listed");
	return list;
}

bool ff_kprobe_is_jump(void)
{
	const char *list = ff_kprobe_listing();

	return strstr(list, "[OPTIMIZED]") || strstr(list, "[FTRACE]");
}

bool ff_await_kprobe_jump(void)
{
	double deadline = ff_now() + FF_PATIENCE;

	while (!ff_kprobe_is_jump() && ff_now() < deadline)
		usleep(10 * 1000);
	return ff_kprobe_is_jump();
}
