# SPDX-License-Identifier: GPL-2.0

.PHONY: test-reads test-read-audit test-marks test-each-mark test-shape
TEST_STEPS += test-reads test-marks test-shape $(if $(ARM64),test-read-audit)

test-reads: setup-test $(KERNEL_SETUP) ## find reads of user memory that are neither hooked nor listed (KERNEL)
	@tools/audit/run reads --kernel $(KERNEL)

# On x86-64 these are part of test-tools.
test-read-audit: setup-test kernel ## check that test-reads notices each hook that is taken out
	$(VENV)/bin/pytest -q tools/tests/test_audit_reads.py -k hook

test-marks: setup-test ## check the patch's marks against docs/guarantee.md
	@tools/audit/run marks

test-each-mark: setup-marks ## remove each fresh and payload mark in turn, and see a test fail (FILES)
	@$(MAKE) build-selftests KERNEL=marks
	@tools/run marks $(FILES)

test-shape: setup-test ## check the module's layers, and every crate for import cycles
	@tools/audit/run shape
