# SPDX-License-Identifier: GPL-2.0

.PHONY: test-reads test-marks test-shape
TEST_STEPS += test-reads test-marks test-shape

test-reads: setup-test $(KERNEL_SETUP) ## find reads of user memory that are neither hooked nor listed (KERNEL)
	@tools/audit/run reads --kernel $(KERNEL)

test-marks: setup-test ## check the patch's size, and its marks against docs/guarantee.md
	@tools/audit/run marks

test-shape: setup-test ## check the module's layers, and its limits on unsafe code
	@tools/audit/run shape
