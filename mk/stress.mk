# SPDX-License-Identifier: GPL-2.0

.PHONY: test-small-guest test-init-on-free test-full-size test-programs test-released stress soak
TEST_STEPS += test-small-guest test-init-on-free

STRESS_MINUTES ?= 30

test-small-guest: build-selftests ## in a guest with little RAM: writes larger than that, 200 large calls, greedy neighbours
	@tools/run boot --kernel $(KERNEL) small-guest

test-init-on-free: build-selftests ## test a boot with init_on_free=1
	@tools/run boot --kernel $(KERNEL) init-on-free

test-full-size: ## run the differential test for minutes, and the size tests at the default max_bytes
	@FIRSTFETCH_FULL_SIZE=1 FIRSTFETCH_FUZZ_SECONDS=$${FIRSTFETCH_FUZZ_SECONDS:-120} \
		$(MAKE) selftests TESTS='differential random patterns unmarked pressure footprint'

test-programs: setup-programs module ## run a database, a container, gdb, Go, Java and FUSE with the module off and on (TESTS)
	@tools/run boot --kernel $(KERNEL) programs $(TESTS)

test-released: selftest-deps ## run the last release's programs and settings against this module (TESTS)
	@tools/run released $(TESTS)

# The soak keeps two cores busy, and each of the others little more than one.
stress: ## the long runs: soak, test-debug, test-programs, test-upstream and test-full-size
	@MAKE='$(MAKE)' tools/run-steps soak --beside=test-debug \
		test-programs test-upstream test-full-size

soak: setup-stress ## run STRESS_MINUTES=30 of mixed load on the debug kernel; STRESS_SEED=N
	@$(MAKE) build-selftests KERNEL=debug
	@tools/run soak $(STRESS_MINUTES) $(STRESS_SEED)
