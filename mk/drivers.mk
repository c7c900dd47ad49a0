# SPDX-License-Identifier: GPL-2.0
#
# For a driver's author. tools/check-driver builds what it needs by itself.

KIT ?= $(BUILD)/kit.tar.gz

.PHONY: kit test-drivers

kit: ## pack what tools/check-driver needs into one file (KIT=FILE, CONFIG="CONFIG_X=y ...")
	@tools/run kit $(addprefix --config=,$(CONFIG)) '$(KIT)'

test-drivers: setup-test setup-drivers ## take the example and Debian's drivers through tools/check-driver (TESTS)
	$(VENV)/bin/pytest -v --durations=0 tools/tests/drivers $(if $(TESTS),-k '$(TESTS)')
