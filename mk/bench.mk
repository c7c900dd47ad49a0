# SPDX-License-Identifier: GPL-2.0
#
# Benchmarks. `tools/bench/run --help` has the options that BENCH_FLAGS can pass.

.PHONY: bench bench-docs

RESULTS ?= build/bench/results.json

bench: setup-bench module ## measure the overhead; ROWS="null io" and KERNELS=stock choose part
	@tools/bench/run $(if $(ROWS),--rows '$(ROWS)') $(if $(KERNELS),--kernels '$(KERNELS)') \
		$(BENCH_FLAGS)

bench-docs: setup-bench ## regenerate docs/performance.md and its chart from RESULTS=FILE
	@tools/bench/run --docs '$(RESULTS)'
