# SPDX-License-Identifier: GPL-2.0
#
# The clang plugin of CONFIG_FIRSTFETCH_MAPPED. It needs the headers of the
# LLVM that $(CC) is part of, and takes its symbols from the compiler.

plugin-objs := fields.o pass.o
always-y := plugin.so
targets += $(plugin-objs)

llvm-config = $(shell $(CC) -print-prog-name=llvm-config)

quiet_cmd_plugin_cxx = HOSTCXX $@
      cmd_plugin_cxx = $(HOSTCXX) -Wp,-MMD,$(depfile) $(KBUILD_HOSTCXXFLAGS) -fPIC -fno-rtti \
	$(patsubst -I%,-isystem %,$(shell $(llvm-config) --cxxflags)) -c -o $@ $<

$(addprefix $(obj)/,$(plugin-objs)): $(obj)/%.o: $(src)/%.cpp FORCE
	$(call if_changed_dep,plugin_cxx)

quiet_cmd_plugin_ld = HOSTLD  $@
      cmd_plugin_ld = $(HOSTCXX) $(KBUILD_HOSTLDFLAGS) -shared -s -o $@ $(real-prereqs)

$(obj)/plugin.so: $(addprefix $(obj)/,$(plugin-objs)) FORCE
	$(call if_changed,plugin_ld)
