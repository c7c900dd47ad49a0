# SPDX-License-Identifier: GPL-2.0

TEST_GEN_FILES += race_once reread_payload
TEST_FILES += lib/controls.sh controls/boot_off.sh controls/boot_hardened.sh
TEST_FILES += $(wildcard ../docs/ABI/* $(OUTPUT)/../cli/firstfetch)

$(OUTPUT)/arm64/compat_test: arm64/compat_test.c lib/controls.c lib/shapes.c $(LIB_32) \
		$(LOCAL_HDRS)
	$(LINK_32)
