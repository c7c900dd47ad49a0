# SPDX-License-Identifier: GPL-2.0

.PHONY: test-ports

test-ports: ## run the demo and `make test` on Linux 7.3
	@$(MAKE) demo test LINUX=7.3
