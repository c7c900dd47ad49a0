# SPDX-License-Identifier: GPL-2.0
#
# The guest's programs. FALCO is the source of Falco's driver.

CFLAGS := -O2 -Wall -Werror -D_GNU_SOURCE -pthread

.PHONY: all
all: $(addprefix $(OUTPUT)/,workload falco_events policy policy.bpf.o)

# Being static, it makes no calls but its own.
$(OUTPUT)/workload: workload.c
	$(CC) $(CFLAGS) -static $< -o $@

$(OUTPUT)/falco_events: falco_events.c
	$(CC) $(CFLAGS) -isystem $(FALCO) $< $(FALCO)/flags_table.c \
		$(FALCO)/dynamic_params_table.c -o $@

$(OUTPUT)/policy: policy.c
	$(CC) $(CFLAGS) $< -lbpf -o $@

$(OUTPUT)/policy.bpf.o: policy.bpf.c
	clang --target=bpf -O2 -g -Wall -Werror -D__x86_64__ -I/usr/include/x86_64-linux-gnu \
		-c $< -o $@
