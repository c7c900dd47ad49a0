# SPDX-License-Identifier: GPL-2.0

.PHONY: demo

demo: module ## race a double fetch in the VM, without the module and with it
	@$(MAKE) -s -C selftests $(SELFTEST_PLACES) '$(CURDIR)/$(BUILD)/selftests/demo'
	@tools/vm --kernel $(KERNEL) -- $(BUILD)/selftests/demo
