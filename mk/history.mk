# SPDX-License-Identifier: GPL-2.0
#
# Races against the double fetches that Linux has fixed.

.PHONY: demo test-history
TEST_STEPS += test-history

demo: module ## race the code of CVE-2016-6516 in the VM, without the module and with it
	@$(MAKE) -s -C selftests $(SELFTEST_PLACES) '$(CURDIR)/$(BUILD)/selftests/demo'
	@tools/vm --kernel $(KERNEL) -- $(BUILD)/selftests/demo

test-history: build-selftests ## race each fixed bug that QEMU can reach, likewise (TESTS)
	@tools/run boot --kernel $(KERNEL) history $(TESTS)
