# SPDX-License-Identifier: GPL-2.0

.PHONY: selftest-cli

SELFTEST_DEPS += selftest-cli

# The unoptimised build shares its dependencies with `cargo test`.
selftest-cli: setup
	@$(GUEST_CARGO) --package firstfetch
	@install -D --strip --strip-program=$(or $(FIRSTFETCH_LLVM),/usr/lib/llvm-19)/bin/llvm-strip \
		$(or $(CARGO_TARGET_DIR),target)/$(GUEST_TARGET)/debug/firstfetch $(BUILD)/cli/firstfetch
