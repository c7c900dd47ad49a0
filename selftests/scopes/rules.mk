# SPDX-License-Identifier: GPL-2.0

TEST_GEN_PROGS += entry_32_test perf_32_test

$(OUTPUT)/kvm_test: scopes/kvm_guests.S
