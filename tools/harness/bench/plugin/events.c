// SPDX-License-Identifier: GPL-2.0
/*
 * A QEMU plugin that counts what the kernel does between two markers: the instructions that cost
 * a processor far more than others, and the cache lines that it touches. Its one argument is
 * out=FILE. The guest must be x86-64, with one processor.
 *
 * No kernel code is instrumented before MARKER_WATCH, so what runs earlier is no slower.
 */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "decode.h"
#include "lines.h"
#include "qemu.h"

/* The kernel's addresses start with ones, so a block's size can travel in their place. */
#define SIZE_SHIFT 48
#define KERNEL_BITS (~0UL << SIZE_SHIFT)

static uint64_t plugin_id;
static int interface_version;
static FILE *out;

static bool watching, in_call;
static struct lines code, data;
/* The address of the string instruction that is being repeated, or 0. */
static uint64_t repeating;

static struct sums {
	unsigned long calls, kinds[KIND_OTHER], code_lines, data_lines;
} sums;

static void on_block(unsigned int cpu, void *packed)
{
	uint64_t address = (uintptr_t)packed | KERNEL_BITS;

	if (!in_call)
		return;
	add_lines(&code, address, (uintptr_t)packed >> SIZE_SHIFT);
	if (address != repeating)
		repeating = 0;
}

static void on_access(unsigned int cpu, uint32_t access, uint64_t address, void *unused)
{
	if (in_call)
		add_lines(&data, address, 1UL << qemu_plugin_mem_size_shift(access));
}

static void on_instruction(unsigned int cpu, void *kind)
{
	sums.kinds[(uintptr_t)kind] += in_call;
}

/* QEMU runs each repetition as a block that starts with the instruction. Only the first counts. */
static void on_string(unsigned int cpu, void *address)
{
	sums.kinds[KIND_STRING] += in_call && repeating != (uintptr_t)address;
	repeating = (uintptr_t)address;
}

static void report(void)
{
	fprintf(out, "events: calls=%lu stac=%lu fences=%lu returns=%lu strings=%lu", sums.calls,
		sums.kinds[KIND_STAC], sums.kinds[KIND_FENCE], sums.kinds[KIND_RETURN],
		sums.kinds[KIND_STRING]);
	fprintf(out, " code_lines=%lu data_lines=%lu\n", sums.code_lines, sums.data_lines);
	fflush(out);
	sums = (struct sums) { };
}

static void register_translator(uint64_t id);

static void on_marker(unsigned int cpu, void *marker)
{
	switch ((uintptr_t)marker) {
	case MARKER_WATCH:
		/* A reset discards all translated code, and with it our callbacks. */
		if (!watching)
			qemu_plugin_reset(plugin_id, register_translator);
		watching = true;
		break;
	case MARKER_BEGIN:
		in_call = true;
		break;
	case MARKER_END:
		in_call = false;
		sums.calls++;
		sums.code_lines += take_lines(&code);
		sums.data_lines += take_lines(&data);
		break;
	case MARKER_REPORT:
		report();
		break;
	}
}

static size_t read_instruction(const struct qemu_plugin_insn *insn, uint8_t *bytes)
{
	size_t size = qemu_plugin_insn_size(insn);
	uintptr_t result;

	if (size > LONGEST_INSTRUCTION)
		size = LONGEST_INSTRUCTION;
	result = qemu_plugin_insn_data(insn, bytes, size);
	if (interface_version < QEMU_COPIES_INSTRUCTIONS)
		memcpy(bytes, (const void *)result, size);
	return size;
}

static void attach(struct qemu_plugin_insn *insn, void (*call)(unsigned int, void *),
		   uintptr_t value)
{
	qemu_plugin_register_vcpu_insn_exec_cb(insn, call, QEMU_NO_REGISTERS, (void *)value);
}

static void instrument_kernel(struct qemu_plugin_tb *block)
{
	uint64_t start = qemu_plugin_tb_vaddr(block), block_size = 0;

	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
		struct qemu_plugin_insn *insn = qemu_plugin_tb_get_insn(block, i);
		uint8_t bytes[LONGEST_INSTRUCTION] = { };
		size_t size = read_instruction(insn, bytes);
		enum kind kind = decode_kind(bytes, size);

		if (kind == KIND_STRING)
			attach(insn, on_string, qemu_plugin_insn_vaddr(insn));
		else if (kind != KIND_OTHER)
			attach(insn, on_instruction, kind);
		qemu_plugin_register_vcpu_mem_cb(insn, on_access, QEMU_NO_REGISTERS,
						 QEMU_READS_AND_WRITES, NULL);
		block_size += size;
	}
	qemu_plugin_register_vcpu_tb_exec_cb(block, on_block, QEMU_NO_REGISTERS,
					     (void *)(block_size << SIZE_SHIFT |
						      (start & ~KERNEL_BITS)));
}

static void find_markers(struct qemu_plugin_tb *block)
{
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
		struct qemu_plugin_insn *insn = qemu_plugin_tb_get_insn(block, i);
		uint8_t bytes[LONGEST_INSTRUCTION];
		enum marker marker = decode_marker(bytes, read_instruction(insn, bytes));

		if (marker != MARKERS)
			attach(insn, on_marker, marker);
	}
}

static void on_translation(uint64_t id, struct qemu_plugin_tb *block)
{
	if (qemu_plugin_tb_vaddr(block) < KERNEL_BITS)
		find_markers(block);
	else if (watching)
		instrument_kernel(block);
}

static void register_translator(uint64_t id)
{
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
}

int qemu_plugin_install(uint64_t id, const struct qemu_info *info, int argc, char **argv)
{
	if (argc != 1 || strncmp(argv[0], "out=", 4)) {
		fprintf(stderr, "the plugin takes one argument, out=FILE\n");
		return 1;
	}
	out = fopen(argv[0] + 4, "we");
	if (!out) {
		fprintf(stderr, "%s: %s\n", argv[0] + 4, strerror(errno));
		return 1;
	}
	plugin_id = id;
	interface_version = info->version;
	register_translator(id);
	return 0;
}
