# SPDX-License-Identifier: GPL-2.0
#
# Argument inspection: the example supervisor, its demonstration and its header.

.PHONY: supervisor demo-inspect test-monitors test-uapi
SELFTEST_DEPS += supervisor
TEST_STEPS += test-uapi

supervisor: setup setup-test-inspect ## build the example supervisor, build/supervise
	$(GUEST_CARGO) --release --target-dir target \
		--package firstfetch-inspect --example supervise
	@install -CD target/$(GUEST_TARGET)/release/examples/supervise $(BUILD)/supervise

demo-inspect: module supervisor ## show monitors being misled without firstfetch, and not with it
	@$(MAKE) -s -C selftests $(SELFTEST_PLACES) inspect-demo
	@tools/vm --kernel $(KERNEL) --timeout 1200 -- selftests/inspect/demo.sh $(BUILD)/selftests

test-monitors: setup-distribution setup-monitors build-selftests ## run real monitors with the module off and on (TESTS)
	@tools/run monitors $(TESTS)

test-uapi: kernel ## check that the UAPI header agrees with inspect-hooks.patch
	@inspect/check-uapi $(PORT_CACHE)/source/stock $(PORT_CACHE)/source/hooked
