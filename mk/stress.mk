# SPDX-License-Identifier: GPL-2.0

.PHONY: test-small-guest test-init-on-free test-full-size test-programs test-released stress soak
TEST_STEPS += test-small-guest test-init-on-free

STRESS_MINUTES ?= 30

test-small-guest: build-selftests ## in a guest with little RAM: writes larger than that, 200 large calls, greedy neighbours
	@mkdir -p $(BUILD)/9p
	@FIRSTFETCH_9P_DIR='$(CURDIR)/$(BUILD)/9p' tools/vm --kernel $(KERNEL) --memory 256M \
		--timeout 1800 --rw $(BUILD)/9p -- \
		sh -c '$(BUILD)/selftests/small_guest && $(BUILD)/selftests/neighbours'; \
		status=$$?; rm -rf $(BUILD)/9p; exit $$status

test-init-on-free: build-selftests ## test a boot with init_on_free=1
	@tools/vm --kernel $(KERNEL) --append init_on_free=1 -- \
		$(BUILD)/selftests/kselftest/firstfetch/init_on_free

test-full-size: ## run the differential test for minutes, and the size tests at the default max_bytes
	@FIRSTFETCH_FULL_SIZE=1 FIRSTFETCH_FUZZ_SECONDS=$${FIRSTFETCH_FUZZ_SECONDS:-120} \
		$(MAKE) selftests TESTS='differential random patterns unmarked pressure footprint'

test-programs: setup-programs module ## run a database, a container, gdb, Go, Java and FUSE with the module off and on (TESTS)
	@tools/vm --kernel $(KERNEL) --timeout 3600 -- tools/harness/suites/programs/compare.sh $(TESTS)

test-released: setup-test module ## run the first release's programs and settings against this module (TESTS)
	@tools/harness/suites/released/run $(TESTS)

# The soak keeps two cores busy, and each of the others little more than one.
stress: ## the long runs: soak, test-debug, test-programs, test-upstream and test-full-size
	@MAKE='$(MAKE)' tools/run-steps soak --beside=test-debug \
		test-programs test-upstream test-full-size

soak: setup-stress ## run STRESS_MINUTES=30 of mixed load on the debug kernel; STRESS_SEED=N
	@$(MAKE) build-selftests KERNEL=debug
	@tools/run soak $(STRESS_MINUTES) $(STRESS_SEED)
