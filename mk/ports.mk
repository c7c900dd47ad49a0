# SPDX-License-Identifier: GPL-2.0

.PHONY: test-ports test-arm64

test-ports: ## run the demo and `make test` on Linux 7.3, test-arm64, and the demo on both
	@$(MAKE) demo test LINUX=7.3
	@$(MAKE) test-arm64
	@$(MAKE) demo LINUX=7.3 ARCH=arm64

test-arm64: ## the demo and `make test` on arm64, then with MTE on, and the selftests with 64 KiB pages
	@$(MAKE) demo test ARCH=arm64
	@$(MAKE) demo selftests test-upstream-quick ARCH=arm64 MTE=1
	@$(MAKE) selftests ARCH=arm64 KERNEL=64k
