# SPDX-License-Identifier: GPL-2.0
#
# Builds the selftests with the kselftest framework of the kernel source in KSRC.
#
#   AREA/*_test.{c,sh}        collection firstfetch: one boot of any hooked kernel
#   AREA/debug/*_test.{c,sh}  collection firstfetch/debug: need the debug kernel
#   AREA/last/*_test.{c,sh}   collection firstfetch/last: need a boot each
#   AREA/7.3/*_test.{c,sh}    collection firstfetch/7.3: need that Linux, as with 6.12
#   AREA/arm64/*_test.c       collection firstfetch/arm64: need that architecture
#   AREA/cfi/*_test.c         collection firstfetch/cfi: need arm64's kernel with kCFI
#   AREA/rules.mk             further rules; they may add to TEST_GEN_FILES and TEST_FILES
#   lib/*.c                   helpers, which every program can call
#
# Areas only sort the sources: what is built has no area in its path, so no two
# tests may share a name. "make tree" lays them out in $(TREE) for run_kselftest.sh.

FIRSTFETCH_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/firstfetch
KSRC ?= $(FIRSTFETCH_CACHE)/source/hooked
OUTPUT ?= $(abspath ../build/selftests)

KSELFTEST := $(KSRC)/tools/testing/selftests
TREE ?= $(OUTPUT)/kselftest
AREAS := protection transparency scopes memory controls detector inspect lockstep sites history
SUBDIRS := debug last 6.12 7.3

ARM64 := $(filter arm64,$(FIRSTFETCH_ARCH))
ifdef ARM64
override CC := $(abspath ../tools/arm64-cc)
SKIPPED := $(shell sed -n 's/^\([a-z_]*\) .*/\1/p' not-on-arm64.txt)
AREAS := $(filter-out $(SKIPPED),$(AREAS))
SUBDIRS += arm64 cfi
endif
PAGE := $(if $(filter 64k,$(KERNEL)),65536,4096)

ifeq ($(wildcard $(KSELFTEST)/lib.mk),)
$(error no kernel source in $(KSRC): run make at the top of the checkout, or set KSRC)
endif

CFLAGS += -O2 -g -Wall -Werror -pthread -I$(CURDIR) -isystem $(KSELFTEST) -DFF_PAGE=$(PAGE)UL
LIB := $(OUTPUT)/lib/libselftests.a
LIB_OBJS := $(patsubst %.c,$(OUTPUT)/%.o,$(wildcard lib/*.c))
LOCAL_HDRS := $(filter-out fixture/internal.h,$(wildcard lib/*.h $(AREAS:=/*.h) fixture/*.h))
LOCAL_HDRS += $(OUTPUT)/page-$(PAGE)

vpath %.c $(AREAS)

programs = $(addprefix $(1),$(basename $(notdir $(wildcard $(AREAS:=/$(1)*_test.c)))))
scripts = $(wildcard $(AREAS:=/$(1)*_test.sh))
subdir_tests = $(addprefix $(OUTPUT)/,$(call programs,$(1)/)) $(call scripts,$(1)/)

TEST_GEN_PROGS := $(filter-out $(SKIPPED:=_test),$(call programs,))
TEST_PROGS := $(call scripts,)
TEST_FILES := lib/expect.sh lib/job.py lib/wrapper.sh
SUBDIR_PROGS := $(addprefix $(OUTPUT)/,$(foreach dir,$(SUBDIRS),$(call programs,$(dir)/)))
EXTRA_CLEAN := $(SUBDIR_PROGS) $(OUTPUT)/lib $(TREE)

NAMES := $(basename $(notdir $(TEST_GEN_PROGS) $(TEST_PROGS)))
SHARED_NAMES := $(sort $(foreach name,$(NAMES),$(word 2,$(filter $(name),$(NAMES)))))
ifneq ($(SHARED_NAMES),)
$(error more than one test is called $(SHARED_NAMES))
endif

LIB_32 := lib/module.c lib/script.c lib/util.c
# Static, because the runner preloads a 64-bit library.
define LINK_32
	$(call msg,CC,,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(LINK.c) -m32 -static -D_FILE_OFFSET_BITS=64 $(filter %.c,$^) -o $@
endef

.DEFAULT_GOAL := all
include $(wildcard $(AREAS:=/rules.mk))

# The stock rule cannot put an archive after the sources that need it.
OVERRIDE_TARGETS := 1
include $(KSELFTEST)/lib.mk

all: $(LIB) $(SUBDIR_PROGS)

$(OUTPUT)/%: %.c $(LOCAL_HDRS) $(LIB)
	$(call msg,CC,,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(LINK.c) $(filter %.c %.o %.S,$^) $(LIB) $(LDLIBS) -o $@

$(OUTPUT)/%_test: private LDLIBS += -Wl,--as-needed -luring

$(OUTPUT)/%_32_test: %_test.c $(LIB_32) $(LOCAL_HDRS)
	$(LINK_32)

# Another page size rebuilds everything.
$(OUTPUT)/page-$(PAGE):
	$(Q)mkdir -p $(@D) && $(RM) $(OUTPUT)/page-* && touch $@

$(LIB_OBJS): $(OUTPUT)/%.o: %.c $(LOCAL_HDRS)
	$(call msg,CC,,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(COMPILE.c) $< -o $@

$(LIB): $(LIB_OBJS)
	$(call msg,AR,,$@)
	$(Q)$(RM) $@ && $(AR) rcs $@ $^

tree: all
	$(Q)$(RM) -r $(TREE)
	$(Q)$(MAKE) -s install INSTALL_PATH=$(TREE)/firstfetch
	$(Q)cp -r $(KSELFTEST)/run_kselftest.sh $(KSELFTEST)/kselftest $(TREE)
	$(Q)$(MAKE) -s emit_tests COLLECTION=firstfetch >$(TREE)/kselftest-list.txt
	$(Q)set -e; $(foreach dir,$(SUBDIRS), \
		for test in $(call subdir_tests,$(dir)); do \
			install -D -t $(TREE)/firstfetch/$(dir) $$test settings; \
			echo firstfetch/$(dir):$${test##*/} >>$(TREE)/kselftest-list.txt; \
		done;)

.PHONY: tree
