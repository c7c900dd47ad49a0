# SPDX-License-Identifier: GPL-2.0

.PHONY: test-unfixed

test-unfixed: setup-distribution setup-survey-traffic selftest-cli ## undo ten public fixes in turn, and check that the detector finds each bug (TESTS)
	@tools/run unfixed $(TESTS)
