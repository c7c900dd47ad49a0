# SPDX-License-Identifier: GPL-2.0

.PHONY: test-boot-off test-boot-hardened survey
TEST_STEPS += test-boot-off test-boot-hardened

test-boot-off: build-selftests ## test a boot with firstfetch=off
	@tools/vm --kernel $(KERNEL) --append firstfetch=off -- \
		$(BUILD)/selftests/kselftest/firstfetch/boot_off.sh

test-boot-hardened: build-selftests ## test a boot with auditing, and without debugfs
	@tools/vm --kernel $(KERNEL) --append 'audit=1 debugfs=off' -- \
		$(BUILD)/selftests/kselftest/firstfetch/boot_hardened.sh

survey: setup-test setup-distribution setup-survey selftest-cli ## list the double fetches of stock kernel code; fail on new ones
	@suites=$$(tools/run upstream-build) && \
		tools/harness/suites/survey/ioctl-numbers '$(PORT_CACHE)/upstream/uapi/usr/include' >$(BUILD)/ioctls.json && \
		tools/vm --kernel btf --timeout 2400 --load=mode=detect \
			--qemu="$$(cat tools/harness/suites/survey/machine.txt)" -- \
			tools/harness/suites/survey/survey "$$suites" '$(CURDIR)/$(BUILD)/ioctls.json' \
				'$(CURDIR)/$(BUILD)/cli/firstfetch' '$(PORT_CACHE)/kernel/btf/vmlinux'

.PHONY: test-no-provoking
TEST_STEPS += test-no-provoking
test-no-provoking: module ## check that the module, as it is packaged for KERNEL, cannot provoke
	@module=$$(tools/module --kernel $(KERNEL) --packaged) && test -s "$$module" && \
	if strings "$$module" | grep -E 'provok(ing|ed)'; then \
		echo "$$module has code that provokes" >&2; exit 1; \
	fi
