# SPDX-License-Identifier: GPL-2.0

obj-m := firstfetch.o

c-sources := $(sort $(wildcard $(src)/module/sys/*/*.c $(src)/module/arch/$(SRCARCH)/*.c))

# Fault injection, on a kernel that is configured for it. Packages pass PROVOKE=n.
PROVOKE := $(CONFIG_FIRSTFETCH_PROVOKE)
ifeq ($(CONFIG_FIRSTFETCH_PROVOKE)$(PROVOKE),yy)
rustflags-y := --cfg provoke
else
c-sources := $(filter-out %/provoke.c,$(c-sources))
endif

ifeq ($(CONFIG_FIRSTFETCH_MAPPED),y)
rustflags-y += --cfg mapped
else
c-sources := $(filter-out %/mapped.c,$(c-sources))
endif

firstfetch-y := module/main.o $(patsubst $(src)/%.c,%.o,$(c-sources))

# For what differs between kernels, all of which is in module/sys.
rustflags-y += --cfg linux_$(VERSION)

# The workspace's version is the module's too. Rust takes it from the environment.
export FF_VERSION := $(shell sed -n 's/^version = "\(.*\)"$$/\1/p' $(src)/Cargo.toml)
$(obj)/module/main.o: $(src)/Cargo.toml

ccflags-y := -I$(src)/module/sys
CFLAGS_module/sys/loader/this_module.o := -DFF_VERSION='"$(FF_VERSION)"'

# Our paths depend on what earlier calls left, which is noise to a fuzzer.
KCOV_INSTRUMENT := n
# KMSAN cannot follow Rust or assembly. The kernel unpoisons what the hooks deliver.
KMSAN_SANITIZE := n

include $(src)/module/sys/bindings.mk
include $(src)/module/sys/hook/quick/jumps.mk
include $(src)/module/arch/asm.mk
include $(src)/module/arch/syscall_tables.mk
-include $(src)/module/arch/$(SRCARCH)/flags.mk
