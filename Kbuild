# SPDX-License-Identifier: GPL-2.0

obj-m := firstfetch.o

c-sources := $(sort $(wildcard $(src)/module/sys/*.c $(src)/module/arch/$(SRCARCH)/*.c))

# Fault injection, on a kernel that is configured for it. Packages pass PROVOKE=n.
PROVOKE := $(CONFIG_FIRSTFETCH_PROVOKE)
ifeq ($(CONFIG_FIRSTFETCH_PROVOKE)$(PROVOKE),yy)
rustflags-y := --cfg provoke
else
c-sources := $(filter-out %/provoke.c,$(c-sources))
endif

firstfetch-y := module/main.o $(patsubst $(src)/%.c,%.o,$(c-sources))

# For what differs between kernels, all of which is in module/sys.
rustflags-y += --cfg linux_$(VERSION)

ccflags-y := -I$(src)/module/sys

# Our paths depend on what earlier calls left, which is noise to a fuzzer.
KCOV_INSTRUMENT := n
# KMSAN cannot follow Rust or assembly. The kernel unpoisons what the hooks deliver.
KMSAN_SANITIZE := n

include $(src)/module/sys/bindings.mk
include $(src)/module/arch/syscall_tables.mk
-include $(src)/module/arch/$(SRCARCH)/flags.mk
