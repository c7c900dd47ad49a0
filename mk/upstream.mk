# SPDX-License-Identifier: GPL-2.0

.PHONY: test-upstream test-upstream-quick
TEST_STEPS += test-upstream-quick

test-upstream: setup-test module ## run the kernel's own selftests with the module off and on
	@tools/run upstream

test-upstream-quick: setup-test module
	@tools/run upstream --quick
