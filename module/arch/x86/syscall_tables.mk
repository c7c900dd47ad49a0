# SPDX-License-Identifier: GPL-2.0
#
# Turns each of the kernel's lists of `#define __NR_name number` into a Rust
# slice of (number, "name"), for syscall_tables.rs.

syscall-tables := $(foreach abi,64 32 x32,module/arch/x86/unistd_$(abi)_generated.rs)
targets += $(syscall-tables)

quiet_cmd_syscall_table = NAMES   $@
      cmd_syscall_table = { echo '&['; \
	sed -En '/__NR_syscalls /d; s/^.define __NR_(\w+) (.* )?([0-9]+)\)?$$/(\3, "\1"),/p' $<; \
	echo ']'; } >$@

$(obj)/module/arch/x86/unistd_%_generated.rs: \
		$(objtree)/arch/x86/include/generated/uapi/asm/unistd_%.h FORCE
	$(call if_changed,syscall_table)

$(obj)/module/main.o: $(addprefix $(obj)/,$(syscall-tables))
