# SPDX-License-Identifier: GPL-2.0

TEST_GEN_FILES += init_on_free neighbours small_guest
