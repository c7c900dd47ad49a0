// SPDX-License-Identifier: GPL-2.0
/* BPF's fresh reads: of what the kernel has just written, and for programs. */
#include <linux/if_packet.h>
#include <sys/socket.h>

#include "lib/bpf.h"
#include "lib/harness.h"

FF_CONTROLLED_FIXTURE(readback);

TEST_F(readback, getsockopt_length_under_a_cgroup_hook)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM, 0), value[4];
	socklen_t len = sizeof(value);

	ASSERT_LE(0, ff_attach_getsockopt_hook());
	ASSERT_EQ(0, getsockopt(fd, SOL_SOCKET, SO_TYPE, value, &len));
	EXPECT_EQ(sizeof(int), len);
	EXPECT_EQ(SOCK_DGRAM, value[0]);
}

/* This option takes a version in the buffer, and answers in the same place. */
TEST_F(readback, getsockopt_value_under_a_cgroup_hook)
{
	int fd = socket(AF_PACKET, SOCK_RAW, 0), value = TPACKET_V2;
	socklen_t len = sizeof(value);

	ASSERT_LE(0, fd);
	ASSERT_LE(0, ff_attach_getsockopt_hook());
	ASSERT_EQ(0, getsockopt(fd, SOL_PACKET, PACKET_HDRLEN, &value, &len));
	EXPECT_EQ(sizeof(struct tpacket2_hdr), value);
}

/* A log that overflows is kept as a ring, then rotated in place by three reversals. */
TEST_F(readback, verifier_log_rotation)
{
	char *whole = self->buf, *tail = self->buf + FF_PAGE;
	size_t len;

	ASSERT_LE(0, ff_load_getsockopt_hook(whole, FF_PAGE));
	len = strlen(whole);
	ASSERT_LT(250, len);
	for (size_t size = 128; size < 250; size += 37) {
		ASSERT_EQ(-ENOSPC, ff_load_getsockopt_hook(tail, size));
		EXPECT_STREQ(whole + len - (size - 1), tail);
	}
}

FF_FIXTURE(helper);

/* The program reads the argument of the bpf() call that runs it, and returns its first word. */
TEST_F(helper, copy_from_user_stays_out_of_the_cache)
{
	union bpf_attr load, run;
	const struct bpf_insn insns[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = 1, .src_reg = 10 },
		{ .code = BPF_ALU64 | BPF_ADD | BPF_K, .dst_reg = 1, .imm = -4 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = 2, .imm = 4 },
		{ .code = BPF_LD | BPF_DW | BPF_IMM, .dst_reg = 3, .imm = (uintptr_t)&run },
		{ .imm = (uintptr_t)&run >> 32 },
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_copy_from_user },
		{ .code = BPF_LDX | BPF_W | BPF_MEM, .dst_reg = 0, .src_reg = 10, .off = -4 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	long long before;
	int prog;

	memset(&load, 0, sizeof(load));
	load.prog_type = BPF_PROG_TYPE_SYSCALL;
	load.prog_flags = BPF_F_SLEEPABLE;
	load.insns = (uintptr_t)insns;
	load.insn_cnt = ARRAY_SIZE(insns);
	load.license = (uintptr_t)"GPL";
	prog = ff_bpf(BPF_PROG_LOAD, &load);
	ASSERT_LE(0, prog);

	before = ff_baseline("double_fetches");
	for (int i = 0; i < 100; i++) {
		memset(&run, 0, sizeof(run));
		run.test.prog_fd = prog;
		ASSERT_EQ(0, ff_bpf(BPF_PROG_TEST_RUN, &run));
		ASSERT_EQ(prog, run.test.retval);
	}
	EXPECT_GT(before + 100, ff_stat("double_fetches"));
}

TEST_HARNESS_MAIN
