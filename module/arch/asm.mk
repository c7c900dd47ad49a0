# SPDX-License-Identifier: GPL-2.0
#
# Turns each RUST_MACRO() of asm.h into a macro that gives the same assembly to
# Rust. The labels FROM and TO become its arguments.

asm-macros := module/arch/$(SRCARCH)/asm_generated.rs
targets += $(asm-macros)

quiet_cmd_asm_macros = MACROS  $@
      cmd_asm_macros = $(CPP) -P $(c_flags) -x c $< | sed -En \
	-e 's/"FROM"/$$from/g; s/"TO"/$$to/g' \
	-e 's/^RUST_MACRO\((\w+), (.*\$$from.*)\)$$/macro_rules! \1 { ($$from:literal, $$to:literal) => { join!(\2) } }/p' \
	-e 's/^RUST_MACRO\((\w+), (.*)\)$$/macro_rules! \1 { () => { join!(\2) } }/p' >$@

$(obj)/$(asm-macros): $(src)/module/arch/$(SRCARCH)/asm.h FORCE
	$(call if_changed_dep,asm_macros)

$(obj)/module/main.o: $(obj)/$(asm-macros)
