# SPDX-License-Identifier: GPL-2.0
#
# Generates the Rust declarations of what helpers.h declares, for c.rs. The
# kernel's own types are not repeated: they are those of kernel::bindings.

targets += module/sys/helpers_generated.rs

# libclang does not know all of GCC's options, so it gets only those that
# change what the headers say.
bindgen-cflags = -Wp,-MMD,$(depfile) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) \
	-include $(srctree)/include/linux/compiler_types.h \
	$(filter --target=% -D% -std=% -f%-char -fshort-wchar,$(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS)) \
	$(basename_flags) $(modname_flags) -DMODULE -D__BINDGEN__ -fno-builtin -w

quiet_cmd_bindgen = BINDGEN $@
      cmd_bindgen = $(BINDGEN) $< -o $@ --rust-target 1.68 --use-core --ctypes-prefix ffi \
	--no-layout-tests --no-doc-comments --no-derive-debug --no-recursive-allowlist \
	--allowlist-function 'ff_.*' --allowlist-type 'ff_.*' --allowlist-var '(ff|FF)_.*' \
	-- $(bindgen-cflags)

$(obj)/module/sys/helpers_generated.rs: $(src)/module/sys/helpers.h FORCE
	$(call if_changed_dep,bindgen)

$(obj)/module/main.o: $(obj)/module/sys/helpers_generated.rs
