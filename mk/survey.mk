# SPDX-License-Identifier: GPL-2.0

.PHONY: survey survey-mapped
SURVEY_DEPS := setup-test setup-distribution setup-survey selftest-cli

survey: $(SURVEY_DEPS) ## list the double fetches of stock kernel code; fail on new ones
	@tools/run survey

survey-mapped: $(SURVEY_DEPS) setup-survey-traffic ## list those from mapped memory; COMPARE=1 also measures the detector's cost
	@tools/run survey --mapped $(if $(filter 1,$(COMPARE)),--compare)
