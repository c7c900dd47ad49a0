# SPDX-License-Identifier: GPL-2.0

.PHONY: lint test-tools
TEST_STEPS += --beside=test-tools

lint: setup-test ## run every linter, or only LINTERS="checkpatch ruff ..."
	@tools/run lint $(LINTERS)

test-tools: setup-test kernel ## run the tests of the Python tools
	$(VENV)/bin/pytest -q
