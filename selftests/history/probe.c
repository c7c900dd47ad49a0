// SPDX-License-Identifier: GPL-2.0
/* A kretprobe, counted by perf. It reads only the kernel's memory. */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "history.h"
#include "lib/controls.h"

#define TRACEFS	"/sys/kernel/tracing"
#define EVENT	"firstfetch_history/copy"

static int matches, returns;
static uint64_t seen;

static void command(const char *text)
{
	errno = -ff_write_file(TRACEFS "/dynamic_events", text);
	if (errno)
		ff_die("tracefs refuses \"%s\"", text);
}

static int open_counter(int event, const char *filter)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attr),
		.config = event,
	};
	int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0 || (filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter)))
		ff_die("cannot count the probe's events");
	return fd;
}

static uint64_t count(int fd)
{
	uint64_t value;

	if (read(fd, &value, sizeof(value)) != sizeof(value))
		ff_die("cannot read from perf");
	return value;
}

void probe_set(const struct probe *probe)
{
	char text[256];

	ff_mount_debug();
	snprintf(text, sizeof(text), "r:" EVENT " %s", probe->definition);
	command(text);
	if (ff_read_file(TRACEFS "/events/" EVENT "/id", text, sizeof(text)) <= 0)
		ff_die("the probe has no event");
	matches = open_counter(atoi(text), probe->filter);
	returns = open_counter(atoi(text), NULL);
	/* Setting the filter is a fetch too, and was counted without it. */
	seen = count(matches);
}

bool probe_matched(void)
{
	uint64_t before = seen;

	seen = count(matches);
	return seen != before;
}

void probe_remove(long calls)
{
	errno = ENODATA;
	if (count(returns) < calls)
		ff_die("the probe has missed some calls");
	close(matches);
	close(returns);
	command("-:" EVENT);
}
