// SPDX-License-Identifier: GPL-2.0
/* The running kernel's memory, as /proc/kcore shows it. */
#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "lib.h"

void ff_read_kernel(uint64_t addr, void *buf, size_t len)
{
	int core = open("/proc/kcore", O_RDONLY);
	Elf64_Ehdr header = {};
	Elf64_Phdr part;

	if (read(core, &header, sizeof(header)) < 0)
		ff_die("cannot read /proc/kcore");
	for (int i = 0; i < header.e_phnum; i++) {
		if (pread(core, &part, sizeof(part), header.e_phoff + i * sizeof(part)) > 0 &&
		    part.p_type == PT_LOAD && addr - part.p_vaddr < part.p_filesz &&
		    pread(core, buf, len, part.p_offset + addr - part.p_vaddr) == len) {
			close(core);
			return;
		}
	}
	ff_die("/proc/kcore does not have %zu bytes at %#llx", len, (unsigned long long)addr);
}
