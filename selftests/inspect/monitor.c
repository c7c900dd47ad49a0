// SPDX-License-Identifier: GPL-2.0
/* Loading and attaching the BPF monitor. It stays until the process exits. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <libgen.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/lib.h"
#include "monitor.h"

/* Only on x86 can a kprobe ride on ftrace. */
#define FTRACE_CALL_SIZE 5

static struct bpf_object *object;

struct monitor *monitor_load(void)
{
	char self[PATH_MAX] = {}, path[PATH_MAX];
	struct monitor *monitor;

	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
		ff_die("cannot find this program");
	snprintf(path, sizeof(path), "%s/inspect_monitor.bpf.o", dirname(self));
	object = bpf_object__open_file(path, NULL);
	if (!object || bpf_object__load(object))
		ff_die("cannot load %s", path);

	/* The helpers take no page faults. */
	monitor = mmap(NULL, sizeof(*monitor), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
		       bpf_object__find_map_fd_by_name(object, ".bss"), 0);
	if (monitor == MAP_FAILED)
		ff_die("cannot map the monitor's memory");
	memcpy(monitor->path, FLIP_PATH, sizeof(FLIP_PATH));
	monitor->addr = (uintptr_t)monitor->path;
	monitor->pid = getpid();
	monitor->len = 64;
	monitor->helper = PROBE_READ_USER_STR;
	return monitor;
}

static struct bpf_program *find(const char *name)
{
	struct bpf_program *program = bpf_object__find_program_by_name(object, name);

	if (!program)
		ff_die("no BPF program %s", name);
	return program;
}

void monitor_attach(const char *program)
{
	if (!bpf_program__attach(find(program)))
		ff_die("cannot attach %s", program);
}

void monitor_attach_past_ftrace(const char *program)
{
	const char *function = strchr(bpf_program__section_name(find(program)), '/') + 1;
	struct bpf_link *link = bpf_program__attach(find(program));
	struct bpf_kprobe_opts options = { .sz = sizeof(options) };
	const char *list;

	if (!link)
		ff_die("cannot attach %s", program);
	list = ff_kprobe_listing();
	if (!strstr(list, "[FTRACE]"))
		return;
	options.offset = strtoul(strchr(list, '+') + 1, NULL, 16) + FTRACE_CALL_SIZE;
	bpf_link__destroy(link);
	if (!bpf_program__attach_kprobe_opts(find(program), function, &options))
		ff_die("cannot attach %s at offset %zu", program, options.offset);
}

void monitor_attach_to_timer(const char *program)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = 2 * 1000 * 1000,
	};
	int event = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

	if (event < 0 || !bpf_program__attach_perf_event(find(program), event))
		ff_die("cannot attach %s", program);
}

void monitor_attach_to_function(const char *program, const char *function, bool on_return)
{
	LIBBPF_OPTS(bpf_uprobe_opts, options, .func_name = function, .retprobe = on_return);

	if (!bpf_program__attach_uprobe_opts(find(program), 0, "/proc/self/exe", 0, &options))
		ff_die("cannot attach %s", program);
}

void monitor_run(const char *program)
{
	LIBBPF_OPTS(bpf_test_run_opts, options);

	if (bpf_prog_test_run_opts(bpf_program__fd(find(program)), &options))
		ff_die("cannot run %s", program);
}
