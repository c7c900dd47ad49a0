// SPDX-License-Identifier: GPL-2.0
/*
 * Data that has no payload mark. An extended attribute and the value of a BPF map are
 * fetched in one piece. /proc/self/mem fetches a page at a time, as many drivers do.
 */
#include <fcntl.h>
#include <linux/bpf.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "calls.h"

#define ATTRIBUTE "user.bench"

static void make_setxattr(void)
{
	check(!fsetxattr(sender, ATTRIBUTE, parts->iov_base, size, 0));
}

static void verify_attribute(void)
{
	check(fgetxattr(sender, ATTRIBUTE, scratch, size) == (ssize_t)size);
	check(!memcmp(scratch, expected, size));
	check(!fsetxattr(sender, ATTRIBUTE, "", 0, 0));
}

static void open_map(void)
{
	union bpf_attr map = {
		.map_type = BPF_MAP_TYPE_ARRAY,
		.key_size = sizeof(uint32_t),
		.value_size = size,
		.max_entries = 1,
	};

	sender = syscall(SYS_bpf, BPF_MAP_CREATE, &map, offsetof(union bpf_attr, map_flags));
	check(sender >= 0);
}

static void use_element(enum bpf_cmd command, void *value)
{
	static const uint32_t key;
	static union bpf_attr element;

	element.map_fd = sender;
	element.key = (uintptr_t)&key;
	element.value = (uintptr_t)value;
	check(!syscall(SYS_bpf, command, &element,
		       offsetof(union bpf_attr, flags) + sizeof(element.flags)));
}

static void make_update(void)
{
	use_element(BPF_MAP_UPDATE_ELEM, parts->iov_base);
}

static void verify_scratch(void)
{
	check(!memcmp(scratch, expected, size));
	memset(scratch, 0, size);
}

static void verify_element(void)
{
	use_element(BPF_MAP_LOOKUP_ELEM, scratch);
	verify_scratch();
	use_element(BPF_MAP_UPDATE_ELEM, scratch);
}

static void open_memory(void)
{
	sender = open("/proc/self/mem", O_WRONLY);
	check(sender >= 0);
}

static void make_memory_write(void)
{
	check(pwrite(sender, parts->iov_base, size, (uintptr_t)scratch) == (ssize_t)size);
}

const struct call unmarked_calls[] = {
	{ "setxattr", open_file, NULL, make_setxattr, verify_attribute },
	{ "bpf-map", open_map, NULL, make_update, verify_element },
	{ "proc-mem", open_memory, NULL, make_memory_write, verify_scratch },
	{ },
};
