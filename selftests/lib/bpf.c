// SPDX-License-Identifier: GPL-2.0
/* The bpf() call, and a cgroup's getsockopt hook. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "bpf.h"
#include "lib.h"

#define SET_R0(value)	{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = value }
#define EXIT		{ .code = BPF_JMP | BPF_EXIT }

int ff_bpf(enum bpf_cmd cmd, union bpf_attr *attr)
{
	int ret = syscall(SYS_bpf, cmd, attr, sizeof(*attr));

	return ret < 0 ? -errno : ret;
}

int ff_load_getsockopt_hook(char *log, size_t log_size)
{
	static const struct bpf_insn insns[] = {
		SET_R0(5), SET_R0(4), SET_R0(3), SET_R0(2), SET_R0(1), EXIT,
	};
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_CGROUP_SOCKOPT;
	attr.expected_attach_type = BPF_CGROUP_GETSOCKOPT;
	attr.insns = (uintptr_t)insns;
	attr.insn_cnt = ARRAY_SIZE(insns);
	attr.license = (uintptr_t)"GPL";
	attr.log_buf = (uintptr_t)log;
	attr.log_size = log_size;
	attr.log_level = log ? 2 : 0;
	return ff_bpf(BPF_PROG_LOAD, &attr);
}

/* Opens the root of the cgroup2 hierarchy, whether or not it is mounted. */
static int open_root_cgroup(void)
{
	int fs = fsopen("cgroup2", 0), mnt;

	if (fs < 0 || fsconfig(fs, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		ff_die("cannot mount cgroup2");
	mnt = fsmount(fs, 0, 0);
	return openat(mnt, ".", O_RDONLY | O_DIRECTORY);
}

int ff_attach_getsockopt_hook(void)
{
	int root = open_root_cgroup(), prog = ff_load_getsockopt_hook(NULL, 0);
	union bpf_attr attr;

	if (prog < 0)
		return prog;
	memset(&attr, 0, sizeof(attr));
	attr.link_create.prog_fd = prog;
	attr.link_create.target_fd = root;
	attr.link_create.attach_type = BPF_CGROUP_GETSOCKOPT;
	return ff_bpf(BPF_LINK_CREATE, &attr);
}
