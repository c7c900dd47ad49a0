# SPDX-License-Identifier: GPL-2.0

.PHONY: test-ports test-arm64 test-cfi

PROTECTION_TESTS := $(basename $(notdir $(wildcard selftests/protection/*_test.*)))

test-ports: ## run the demo and `make test` on Linux 7.3, test-arm64, the demo on both, and test-cfi on each Linux
	@$(MAKE) demo test LINUX=7.3
	@$(MAKE) test-arm64
	@$(MAKE) demo LINUX=7.3 ARCH=arm64
	@$(MAKE) test-cfi LINUX=6.12
	@$(MAKE) test-cfi LINUX=7.3

test-arm64: ## the demo and `make test` on arm64, then with MTE on, and the selftests with 64 KiB pages
	@$(MAKE) demo test ARCH=arm64
	@$(MAKE) demo selftests test-upstream-quick ARCH=arm64 MTE=1
	@$(MAKE) selftests ARCH=arm64 KERNEL=64k

test-cfi: ## the demo and the protection tests on arm64 with kCFI
	@$(MAKE) demo selftests ARCH=arm64 KERNEL=cfi TESTS='cfi/enabled $(PROTECTION_TESTS)'
