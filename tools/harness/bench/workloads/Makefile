# SPDX-License-Identifier: GPL-2.0
#
# The programs that the benchmarks run in the guest. O is the output directory.

O ?= ../../../../build/bench
FIXTURE := ../../../../selftests/fixture
FLAGS := -O2 -Wall -Wextra -Werror -D_GNU_SOURCE -I$(FIXTURE)
SOURCES := main.c support.c measure.c system.c stream.c fetch.c queue.c
CALLS := support.c measure.c $(sort $(wildcard calls/*.c))

all: lmbench $(O)/call $(O)/arguments
lmbench: $(O)/workload $(O)/fastclock.so

$(O)/workload: $(SOURCES) workload.h $(wildcard $(FIXTURE)/*.h) Makefile
	@mkdir -p $(O)
	$(CC) $(FLAGS) -pthread -o $@ $(SOURCES)

$(O)/call: $(CALLS) workload.h calls/calls.h ../plugin/marker.h Makefile
	@mkdir -p $(O)
	$(CC) $(FLAGS) -o $@ $(CALLS)

$(O)/arguments: arguments.c Makefile
	@mkdir -p $(O)
	$(CC) $(FLAGS) -static -o $@ $<

$(O)/fastclock.so: fastclock.c Makefile
	@mkdir -p $(O)
	$(CC) $(FLAGS) -shared -fPIC -o $@ $<

.PHONY: all lmbench
