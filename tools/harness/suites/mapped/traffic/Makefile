# SPDX-License-Identifier: GPL-2.0
#
# The guest's program `traffic`, and the BPF objects that it loads from its own directory.

CFLAGS := -O2 -Wall -Werror -D_GNU_SOURCE -pthread
BPF := $(wildcard *.bpf.c)
SOURCES := $(filter-out $(BPF),$(wildcard *.c))

.PHONY: all
all: $(addprefix $(OUTPUT)/,traffic $(BPF:.c=.o))

$(OUTPUT)/traffic: $(SOURCES:%.c=$(OUTPUT)/%.o)
	$(CC) $(CFLAGS) $^ -luring -libverbs -lbpf -o $@

$(OUTPUT)/%.o: %.c $(wildcard *.h)
	$(CC) $(CFLAGS) -c $< -o $@

$(OUTPUT)/%.bpf.o: %.bpf.c
	clang --target=bpf -O2 -g -Wall -Werror -D__x86_64__ -I/usr/include/x86_64-linux-gnu \
		-c $< -o $@
