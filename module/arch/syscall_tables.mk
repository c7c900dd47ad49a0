# SPDX-License-Identifier: GPL-2.0
#
# Turns each of the kernel's lists of `#define __NR_name number` into a Rust
# slice of (number, "name"), for syscall_tables.rs.

syscall-abis-x86 := 64 32 x32
syscall-abis-arm64 := 64 32
syscall-dir := module/arch/$(SRCARCH)
syscall-tables := $(syscall-abis-$(SRCARCH):%=$(syscall-dir)/unistd_%_generated.rs)
targets += $(syscall-tables)

quiet_cmd_syscall_table = NAMES   $@
      cmd_syscall_table = { echo '&['; \
	sed -En '/__NR_syscalls /d; s/^.define __NR_(\w+) (.* )?([0-9]+)\)?$$/(\3, "\1"),/p' $<; \
	echo ']'; } >$@

$(obj)/$(syscall-dir)/unistd_%_generated.rs: \
		$(objtree)/arch/$(SRCARCH)/include/generated/uapi/asm/unistd_%.h FORCE
	$(call if_changed,syscall_table)

# arm64 keeps the 32-bit list to itself.
$(obj)/$(syscall-dir)/unistd_%_generated.rs: \
		$(objtree)/arch/$(SRCARCH)/include/generated/asm/unistd_%.h FORCE
	$(call if_changed,syscall_table)

$(obj)/module/main.o: $(addprefix $(obj)/,$(syscall-tables))
