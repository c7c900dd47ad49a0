# SPDX-License-Identifier: GPL-2.0
#
# Benchmarks. `tools/run bench --help` has the options that BENCH_FLAGS can pass.

.PHONY: bench bench-docs lint-bench

RESULTS ?= $(BUILD)/bench/results.json

bench: setup-bench module $(if $(ARM64),,lockstep) ## measure the overhead; ROWS="null io" and KERNELS=stock choose part
	@tools/run bench $(if $(ROWS),--rows '$(ROWS)') $(if $(KERNELS),--kernels '$(KERNELS)') \
		$(BENCH_FLAGS)

bench-docs: setup-bench ## regenerate the tables and the chart in docs/ from RESULTS=FILE
	@tools/run bench --docs '$(RESULTS)'

# A step of its own, so that `make lint` need not wait for criterion to compile.
TEST_STEPS += lint-bench
lint-bench: setup ## run clippy on the criterion benchmarks
	cargo clippy --quiet --manifest-path rust/benches/Cargo.toml --target-dir build/bench/target \
		--all-targets --locked -- -D warnings
