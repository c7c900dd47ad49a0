# SPDX-License-Identifier: GPL-2.0

TEST_GEN_FILES += contend contend_32

$(OUTPUT)/contend_32: contend.c
	$(LINK_32)
