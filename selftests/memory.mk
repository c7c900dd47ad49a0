# SPDX-License-Identifier: GPL-2.0
# The tests of payload, memory limits and unloading, and their helpers in memory/.

MEMORY_HDRS := $(wildcard memory/*.h)
MEMORY_OBJS := $(patsubst %.c,$(OUTPUT)/%.o,$(wildcard memory/*.c))
MEMORY_USERS := budget_test large_test payload_test small_guest unload_test \
		debug/alloc_failure_test debug/leak_test

TEST_GEN_FILES += small_guest
EXTRA_CLEAN += $(OUTPUT)/memory

$(addprefix $(OUTPUT)/,$(MEMORY_USERS)): $(MEMORY_OBJS) $(MEMORY_HDRS)

$(MEMORY_OBJS): $(OUTPUT)/%.o: %.c $(MEMORY_HDRS) $(LOCAL_HDRS)
	$(call msg,CC,,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(COMPILE.c) $< -o $@
