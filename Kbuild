# SPDX-License-Identifier: GPL-2.0

obj-m := firstfetch.o
firstfetch-y := module/main.o \
		$(addprefix module/glue/, files.o memory.o task.o trace.o uaccess.o)

# define_trace.h includes trace.h by a path relative to this.
CFLAGS_module/glue/trace.o := -I$(src)/module/glue
