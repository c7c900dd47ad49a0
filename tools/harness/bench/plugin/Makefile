# SPDX-License-Identifier: GPL-2.0
#
# The QEMU plugin, which runs on the host. O is the output directory.

O ?= ../../../../build/bench
FLAGS := -O2 -Wall -Wextra -Wno-unused-parameter -Werror -D_GNU_SOURCE -shared -fPIC -Wl,-Bsymbolic

$(O)/events.so: $(wildcard *.c *.h) Makefile
	@mkdir -p $(O)
	$(CC) $(FLAGS) -o $@ $(filter %.c,$^)
