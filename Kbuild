# SPDX-License-Identifier: GPL-2.0

obj-m := firstfetch.o

c-sources := $(sort $(wildcard $(src)/module/sys/*.c $(src)/module/arch/$(SRCARCH)/*.c))
firstfetch-y := module/main.o $(patsubst $(src)/%.c,%.o,$(c-sources))

ccflags-y := -I$(src)/module/sys

include $(src)/module/sys/bindings.mk
include $(src)/module/arch/$(SRCARCH)/syscall_tables.mk
