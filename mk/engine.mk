# SPDX-License-Identifier: GPL-2.0

FUZZ_SECONDS ?= 300
FUZZ_TARGET := x86_64-unknown-linux-gnu
MIRI_TOOLCHAIN ?= nightly
MIRI_CASES ?= 4

.PHONY: test-no-panics fuzz mutants miri
TEST_STEPS += test-no-panics

# The stack protector's __stack_chk_fail is the kernel's own, and no Rust panic.
test-no-panics: module ## check that the module refers to no panic function
	@symbols=$$(nm --undefined-only --demangle $(BUILD)/default/firstfetch.ko) && \
	if echo "$$symbols" | grep -E 'panic|core::.*_fail'; then \
		echo 'firstfetch.ko can panic, through the symbols above' >&2; exit 1; \
	fi

$(CACHE)/tools/bin/cargo-%:
	cargo install --locked --root $(CACHE)/tools $(@F)

# The sanitizer needs unstable flags, which RUSTC_BOOTSTRAP allows on any toolchain.
# An emulated guest is too slow to wait for libFuzzer to grow its inputs: -len_control=0.
fuzz: setup $(CACHE)/tools/bin/cargo-fuzz ## fuzz the engine and the knobs' parsers in a guest, FUZZ_SECONDS each
	cd rust && RUSTC_BOOTSTRAP=1 cargo fuzz build --target $(FUZZ_TARGET)
	@cd rust/fuzz && for target in engine knobs; do \
		mkdir -p corpus/$$target artifacts/$$target && \
		../../tools/vm --arch x86_64 --memory 3G --timeout $$(($(FUZZ_SECONDS) + 600)) \
			--rw corpus --rw artifacts -- target/$(FUZZ_TARGET)/release/$$target \
			-max_total_time=$(FUZZ_SECONDS) -artifact_prefix=artifacts/$$target/ \
			-len_control=0 -max_len=1024 corpus/$$target || exit; \
	done

mutants: setup $(CACHE)/tools/bin/cargo-mutants ## list the changes to the engine that its tests miss
	@tools/mutants

# Miri comes only with rustup's nightly toolchains. proptest needs the real working directory.
miri: ## run the engine's tests under Miri, with MIRI_CASES=4 of each property; MIRI_ARGS go to cargo
	@rustup run --install $(MIRI_TOOLCHAIN) rustup -q component add miri rust-src
	MIRIFLAGS="-Zmiri-disable-isolation $$MIRIFLAGS" PROPTEST_CASES=$(MIRI_CASES) \
		rustup run $(MIRI_TOOLCHAIN) cargo miri test --locked --manifest-path rust/Cargo.toml \
		--target-dir build/miri $(MIRI_ARGS)
