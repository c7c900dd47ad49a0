# SPDX-License-Identifier: GPL-2.0
#
# `make help` lists the targets. Each topic has its rules in mk/.

CACHE := $(abspath $(or $(FIRSTFETCH_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/firstfetch))
VENV := $(CACHE)/venv
KERNEL ?= default
LINUX ?= $(or $(FIRSTFETCH_LINUX),6.12)
export FIRSTFETCH_LINUX := $(strip $(LINUX))
# As in tools/harness/paths.py.
PORT := $(addprefix /linux-,$(filter-out 6.12,$(LINUX)))
BUILD := build$(PORT)
PORT_CACHE := $(CACHE)$(PORT)
KERNEL_SETUP = $(if $(filter own debian btf,$(KERNEL)),setup-distribution,setup)

# Set-up puts bindgen here, and a Rust toolchain if the user's will not do.
export PATH := $(CACHE)/tools/bin:$(PATH)

# The steps of `make test`, in order. The files in mk/ add theirs.
TEST_STEPS := lint test-cargo
SELFTEST_DEPS :=

# The tools run their own jobs in parallel, and test VMs must not compete.
.NOTPARALLEL:
.PHONY: all setup kernel module kdir test test-cargo clean help
MAKEFLAGS += --no-print-directory

all: module ## build the hooked kernel and the module; with LINUX=7.3, that port; with KDIR=DIR, only the module

setup: ## install what the build needs
	@tools/setup

setup-%:
	@tools/setup $*

kernel: $(KERNEL_SETUP) ## build a kernel: KERNEL=default, debug, rt, btf, stock, own or debian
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

test: setup-test module ## run the linters and the tests
	@MAKE='$(MAKE)' tools/run-steps $(TEST_STEPS)

test-cargo: setup ## run the tests of the Rust crates
	cargo test --workspace --locked

clean: ## remove what was built in the checkout; the kernels in the cache stay
	rm -rf build target

help: ## show this list
	@sed -n 's/^\([a-z][a-z0-9-]*\):.* ## /\1\t/p' $(MAKEFILE_LIST) | sort | expand -t 18
