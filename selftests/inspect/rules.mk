# SPDX-License-Identifier: GPL-2.0

BPF_CLANG ?= $(or $(FIRSTFETCH_LLVM),/usr/lib/llvm-19)/bin/clang
ifdef ARM64
BPF_ARCH := -D__aarch64__ -I$(FIRSTFETCH_CACHE)/arm64/root/usr/include/aarch64-linux-gnu
else
BPF_ARCH := -D__x86_64__ -I/usr/include/x86_64-linux-gnu
endif
# Built by `make supervisor` at the top of the checkout.
SUPERVISOR ?= $(OUTPUT)/../supervise

INSPECT_HDRS := $(wildcard ../inspect/include/firstfetch/*.h)
TARGET_USERS := $(addprefix $(OUTPUT)/inspect_,batch_test detach_test fetch_test pinned_test \
	protection_test signal_test)
MONITOR_USERS := $(addprefix $(OUTPUT)/inspect_,bpf_test flip results_test uprobe_test)
DEMO_FILES := inspect_flip inspect_monitor.bpf.o inspect_supervise

TEST_GEN_FILES += $(DEMO_FILES) inspect_pinned_ktls inspect_try
TEST_FILES += inspect/races.sh inspect/supervised.sh

$(TARGET_USERS): inspect/target.c $(INSPECT_HDRS)
$(TARGET_USERS) $(OUTPUT)/inspect_hints_test: private CFLAGS += -I../inspect/include
$(OUTPUT)/inspect_hints_test: $(INSPECT_HDRS)
$(MONITOR_USERS): inspect/monitor.c
$(MONITOR_USERS): private LDLIBS += -lbpf
# Being static, it opens no files but those it is told to.
$(OUTPUT)/inspect_try: private LDFLAGS += -static

$(OUTPUT)/inspect_flip $(OUTPUT)/inspect_try: $(OUTPUT)/inspect_%: inspect/%.c \
		$(LOCAL_HDRS) $(LIB)
	$(call msg,CC,,$@)
	$(Q)$(LINK.c) $(filter %.c,$^) $(LIB) $(LDLIBS) -o $@

$(OUTPUT)/inspect_monitor.bpf.o: inspect/monitor.bpf.c inspect/monitor.h
	$(call msg,BPF,,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(BPF_CLANG) --target=bpf -O2 -g -Wall -Werror $(BPF_ARCH) -c $< -o $@

$(OUTPUT)/inspect_supervise: $(SUPERVISOR)
	$(Q)install -D $< $@

inspect-demo: $(addprefix $(OUTPUT)/,$(DEMO_FILES))

.PHONY: inspect-demo

$(OUTPUT)/inspect_pinned_ktls: inspect/inspect_pinned_test.c inspect/target.c $(LOCAL_HDRS) $(LIB)
	$(call msg,CC,,$@)
	$(Q)$(LINK.c) -I../inspect/include -DWITH_KTLS $(filter %.c,$^) $(LIB) -o $@
