# SPDX-License-Identifier: GPL-2.0

.PHONY: selftest-deps build-selftests selftests test-debug test-rt
TEST_STEPS += selftests
SELFTEST_PLACES = KSRC='$(PORT_CACHE)/source/hooked' OUTPUT='$(CURDIR)/$(BUILD)/selftests'

# A recipe, because files that are read after this one add to SELFTEST_DEPS.
selftest-deps: setup-test module
	@$(if $(strip $(SELFTEST_DEPS)),$(MAKE) $(SELFTEST_DEPS))

build-selftests: selftest-deps ## build the selftests, for build/selftests/kselftest/run_kselftest.sh
	@$(MAKE) -s -j$$(nproc) -C selftests $(SELFTEST_PLACES) tree

selftests: selftest-deps ## run the selftests in the VM: all, or TESTS="pairs futex ..."; V=1 shows more
	@tools/run selftests --kernel $(KERNEL) $(if $(filter 1,$(V)),--verbose) $(TESTS)

test-debug: ## run the selftests, and those in selftests/*/debug, on the debug kernel
	@$(MAKE) test-no-provoking selftests KERNEL=debug

test-rt: ## run the selftests on the PREEMPT_RT kernel
	@$(MAKE) selftests KERNEL=rt
