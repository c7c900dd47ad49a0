# SPDX-License-Identifier: GPL-2.0

FUZZ_SECONDS ?= 300

.PHONY: test-no-panics fuzz mutants
TEST_STEPS += test-no-panics

# The stack protector's __stack_chk_fail is the kernel's own, and no Rust panic.
test-no-panics: module ## check that the module refers to no panic function
	@symbols=$$(nm --undefined-only --demangle build/default/firstfetch.ko) && \
	if echo "$$symbols" | grep -E 'panic|core::.*_fail'; then \
		echo 'firstfetch.ko can panic, through the symbols above' >&2; exit 1; \
	fi

$(CACHE)/tools/bin/cargo-%:
	cargo install --locked --root $(CACHE)/tools $(@F)

# The sanitizer needs unstable flags, which RUSTC_BOOTSTRAP allows on any toolchain.
fuzz: setup $(CACHE)/tools/bin/cargo-fuzz ## fuzz the engine and the knobs' parsers, FUZZ_SECONDS each
	cd rust && for target in engine knobs; do \
		RUSTC_BOOTSTRAP=1 cargo fuzz run $$target -- -max_total_time=$(FUZZ_SECONDS) || exit; \
	done

mutants: setup $(CACHE)/tools/bin/cargo-mutants ## list the changes to the engine that its tests miss
	@tools/mutants
