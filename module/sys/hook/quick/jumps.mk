# SPDX-License-Identifier: GPL-2.0
#
# Fails the build if a quick step calls one of the kernel's slow functions, where
# it must jump. The module could otherwise be unloaded under a task that sleeps
# in one. A call of one quick step from another would do the same.

# The jumps need inlining, even in a kernel that is optimised for size.
rustflags-y += -Copt-level=2

targets += module/sys/hook/quick/jumps.checked

quiet_cmd_check_jumps = JUMPS   $<
      cmd_check_jumps = $(OBJDUMP) -dr --no-show-raw-insn $< | \
	awk -f $(src)/module/sys/hook/quick/jumps.awk; touch $@

$(obj)/module/sys/hook/quick/jumps.checked: $(obj)/module/main.o FORCE
	$(call if_changed,check_jumps)

$(obj)/firstfetch.o: $(obj)/module/sys/hook/quick/jumps.checked
