# SPDX-License-Identifier: GPL-2.0

.PHONY: test-reads test-marks test-shape
TEST_STEPS += test-reads test-marks test-shape

test-reads: setup-test ## find reads of user memory that are neither hooked nor listed
	@tools/audit/run reads

test-marks: setup-test ## check the patch's size, and its marks against docs/guarantee.md
	@tools/audit/run marks

test-shape: setup-test ## check the module's layers, and its limits on unsafe code
	@tools/audit/run shape
