# SPDX-License-Identifier: GPL-2.0

# Built by `make lockstep` at the top of the checkout.
LOCKSTEP ?= $(OUTPUT)/../lockstep

TEST_GEN_FILES += lockstep lockstep_flawed lockstep_flawed_fixed lockstep_sound lockstep_plugin.so
TEST_FILES += lockstep/variants.sh

$(OUTPUT)/lockstep: $(LOCKSTEP)
	$(Q)install -D $< $@

# The same program at a fixed address, and with no loader.
$(OUTPUT)/lockstep_flawed_fixed: lockstep/lockstep_flawed.c
	$(call msg,CC,,$@)
	$(Q)$(LINK.c) -static $< -o $@

$(OUTPUT)/lockstep_sound: $(wildcard lockstep/sound/*)

$(OUTPUT)/lockstep_plugin.so: lockstep/plugin.c
	$(call msg,CC,,$@)
	$(Q)$(LINK.c) -shared -fPIC $< -o $@
