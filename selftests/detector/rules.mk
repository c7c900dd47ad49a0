# SPDX-License-Identifier: GPL-2.0

TEST_FILES += detector/example.sh
