# SPDX-License-Identifier: GPL-2.0
#
# The tests of the detector, the knobs and the firstfetch command.

CONTROLS_TESTS := exempt knob_change knobs profile report stock trace

$(CONTROLS_TESTS:%=$(OUTPUT)/%_test): $(OUTPUT)/controls/controls.o

$(OUTPUT)/controls/controls.o: controls/controls.c controls/controls.h $(LOCAL_HDRS)
	$(call msg,CC,,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(COMPILE.c) $< -o $@

TEST_GEN_FILES += controls/race_once
TEST_FILES += controls/controls.sh controls/boot_off.sh
TEST_FILES += $(wildcard ../docs/ABI/* ../build/cli/firstfetch)
