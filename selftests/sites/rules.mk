# SPDX-License-Identifier: GPL-2.0
#
# These need the kernel "marks", so only "make test-each-mark" runs them.

ifndef ARM64
TEST_GEN_FILES += site_files site_fresh site_probes site_sockets
endif

$(OUTPUT)/site_probes: scopes/monitor_test.c $(LOCAL_HDRS) $(LIB)
	$(call msg,CC,,$@)
	$(Q)$(LINK.c) -DWITH_FTRACE $< $(LIB) -o $@
