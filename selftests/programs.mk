# SPDX-License-Identifier: GPL-2.0
# Programs that need more than the default rule.

TEST_GEN_FILES += contend contend_32 demo
TEST_GEN_PROGS += entry_32_test perf_32_test

$(OUTPUT)/kvm_test: kvm_guests.S
$(OUTPUT)/random_test: $(wildcard random/*.[ch])
$(OUTPUT)/uring_test: private LDLIBS += -luring

# Static, because the runner preloads a 64-bit library.
define LINK_32
	$(call msg,CC,,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(LINK.c) -m32 -static -D_FILE_OFFSET_BITS=64 $(filter %.c,$^) -o $@
endef

$(OUTPUT)/%_32_test: %_test.c lib/module.c lib/script.c lib/util.c $(LOCAL_HDRS)
	$(LINK_32)

$(OUTPUT)/contend_32: contend.c
	$(LINK_32)
