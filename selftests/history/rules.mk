# SPDX-License-Identifier: GPL-2.0
#
# Races against Linux's own code, for "make demo" and "make test-history".

TEST_GEN_FILES += demo history

$(OUTPUT)/demo $(OUTPUT)/history: history/race.c history/probe.c history/sizes.c
$(OUTPUT)/history: history/sockets.c history/audit.c
