# SPDX-License-Identifier: GPL-2.0

.PHONY: test-boot-off test-boot-hardened survey
TEST_STEPS += test-boot-off test-boot-hardened

test-boot-off: build-selftests ## test a boot with firstfetch=off
	@tools/run boot --kernel $(KERNEL) boot-off

test-boot-hardened: build-selftests ## test a boot with auditing, and without debugfs
	@tools/run boot --kernel $(KERNEL) boot-hardened

survey: setup-test setup-distribution setup-survey selftest-cli ## list the double fetches of stock kernel code; fail on new ones
	@tools/run survey

.PHONY: test-no-provoking
TEST_STEPS += test-no-provoking
test-no-provoking: module ## check that the module, as it is packaged for KERNEL, cannot provoke
	@module=$$(tools/module --kernel $(KERNEL) --packaged) && test -s "$$module" && \
	if strings "$$module" | grep -E 'provok(ing|ed)'; then \
		echo "$$module has code that provokes" >&2; exit 1; \
	fi
