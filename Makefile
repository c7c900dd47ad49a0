# SPDX-License-Identifier: GPL-2.0
#
# `make help` lists the targets. Each topic has its rules in mk/.

# A kernel developer's shell exports these for other work, so they count only on the command line.
# They are our own options, and what kselftest, the compilers and cargo would heed.
# tools/harness/building/toolchain.py does the same for Kbuild.
FOREIGN := ARCH LINUX KERNEL KDIR MTE TESTS PATCH COMMIT TREE FILES KIT CONFIG V \
	KBUILD_% KHDR_% KSRC OUTPUT INSTALL_PATH CROSS_COMPILE LLVM CC CXX AR AS LD %CFLAGS CPPFLAGS \
	%LDFLAGS LDLIBS TARGET_ARCH CPATH C_INCLUDE_PATH LIBRARY_PATH \
	RUSTC RUSTC_%WRAPPER %RUSTFLAGS CARGO_BUILD_TARGET CARGO_PROFILE_%
$(foreach name,$(filter $(FOREIGN),$(.VARIABLES)), \
	$(if $(filter environment,$(origin $(name))),$(eval undefine $(name))))

CACHE := $(abspath $(or $(FIRSTFETCH_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/firstfetch))
VENV := $(CACHE)/venv
KERNEL ?= default
LINUX ?= $(or $(FIRSTFETCH_LINUX),6.12)
export FIRSTFETCH_LINUX := $(strip $(LINUX))
ARCH_ASKED := $(strip $(or $(ARCH),$(FIRSTFETCH_ARCH)))
# As in tools/harness/port.py and paths.py.
ARM64 := $(filter arm64 aarch64,$(shell echo '$(ARCH_ASKED)' | tr A-Z a-z))
PORT := $(addprefix /linux-,$(filter-out 6.12,$(LINUX)))$(if $(ARM64),/arm64)
export FIRSTFETCH_ARCH := $(if $(ARM64),arm64,$(ARCH_ASKED))
ifdef MTE
export FIRSTFETCH_MTE := $(strip $(MTE))
endif
BUILD := build$(PORT)
PORT_CACHE := $(CACHE)$(PORT)
KERNEL_SETUP = $(if $(filter own debian btf,$(KERNEL)),setup-distribution,setup)

# Set-up puts bindgen here, and a Rust toolchain if the user's will not do.
export PATH := $(CACHE)/tools/bin:$(PATH)

# For the programs that run in the guest.
GUEST_TARGET := $(if $(ARM64),aarch64-unknown-linux-gnu)
GUEST_CARGO := cargo build --quiet --locked $(addprefix --target=,$(GUEST_TARGET))
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER := $(CURDIR)/tools/arm64-cc

# The steps of `make test`, in order, as tools/run-steps takes them. The files in mk/ add theirs.
TEST_STEPS := lint test-cargo
SELFTEST_DEPS :=

# The tools run their own jobs in parallel, and test VMs must not compete.
.NOTPARALLEL:
.PHONY: all setup kernel module kdir test test-cargo clean help
MAKEFLAGS += --no-print-directory

all: module ## build the hooked kernel and the module; with LINUX=7.3 or ARCH=arm64, that port; with KDIR=DIR, only the module

setup: ## install what the build needs
	@tools/setup

setup-%:
	@tools/setup $*

kernel: $(KERNEL_SETUP) ## build a kernel: KERNEL=default, debug, rt, btf, marks, 64k, cfi, stock, own or debian
	@tools/kernel $(KERNEL) >/dev/null

ifdef KDIR
module:
	@tools/module --kdir '$(KDIR)' --only firstfetch
else
module: $(KERNEL_SETUP)
	@tools/module --kernel $(KERNEL)
endif

kdir: $(KERNEL_SETUP) ## print the test kernel's build directory
	@tools/kernel $(KERNEL)

include $(sort $(wildcard mk/*.mk))

# These test programs that run on the host, with the host's kernel build.
ifdef ARM64
TEST_STEPS := $(filter-out test-cargo lint-bench --beside=test-tools,$(TEST_STEPS))
endif

test: setup-test module ## run the linters and the tests
	@MAKE='$(MAKE)' tools/run-steps $(TEST_STEPS)

test-cargo: setup ## run the tests of the Rust crates
	cargo test --workspace --locked

clean: ## remove what was built in the checkout; the kernels in the cache stay
	rm -rf build target

help: ## show this list
	@sed -n 's/^\([a-z][a-z0-9-]*\):.* ## /\1\t/p' $(MAKEFILE_LIST) | sort | expand -t 18
