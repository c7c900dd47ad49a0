# SPDX-License-Identifier: GPL-2.0
#
# The multi-variant monitor.

.PHONY: lockstep test-lockstep
# It knows only the registers and the system calls of x86-64.
SELFTEST_DEPS += $(if $(ARM64),,lockstep)

lockstep: setup ## build the multi-variant monitor, build/lockstep
	cargo build --quiet --locked --release --target-dir target --package lockstep
	@install -CD target/release/lockstep $(BUILD)/lockstep

test-lockstep: setup-lockstep build-selftests ## run real programs and servers under lockstep
	@tools/run boot --kernel $(KERNEL) lockstep
