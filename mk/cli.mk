# SPDX-License-Identifier: GPL-2.0

.PHONY: selftest-cli

SELFTEST_DEPS += selftest-cli

# The unoptimised build shares its dependencies with `cargo test`.
selftest-cli: setup
	@cargo build --quiet --locked --package firstfetch
	@install -D --strip $(or $(CARGO_TARGET_DIR),target)/debug/firstfetch $(BUILD)/cli/firstfetch
