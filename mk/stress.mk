# SPDX-License-Identifier: GPL-2.0

.PHONY: test-small-guest stress soak
TEST_STEPS += test-small-guest

STRESS_MINUTES ?= 30

test-small-guest: build-selftests ## write more than the guest's RAM in one call, and to 9p
	@mkdir -p build/9p
	@FIRSTFETCH_9P_DIR='$(CURDIR)/build/9p' tools/vm --kernel $(KERNEL) --memory 256M \
		--rw build/9p -- build/selftests/small_guest; \
		status=$$?; rm -rf build/9p; exit $$status

stress: ## the long runs: test-debug, test-upstream and soak
	@MAKE='$(MAKE)' tools/run-steps test-debug test-upstream soak

soak: setup-stress ## run STRESS_MINUTES=30 of mixed load on the debug kernel; STRESS_SEED=N
	@$(MAKE) build-selftests KERNEL=debug
	@tools/stress/soak $(STRESS_MINUTES) $(STRESS_SEED)
