#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A racing thread misleads a monitor without firstfetch, and never with it.
set -o pipefail

cd "$(dirname "$0")" || exit
# shellcheck source=/dev/null
. ../kselftest/ktap_helpers.sh
# shellcheck source=races.sh
. ./races.sh

calls=100000
# The debug kernel is there to watch, and takes many times as long over each call.
[ "${FIRSTFETCH_KERNEL-}" != debug ] || calls=5000

# One disagreement proves the race, and a short run usually has many.
misled_without_firstfetch() {
	race "$1" without 5000 || race "$1" without 100000
}

never_misled_with_firstfetch() {
	race "$1" with "$calls"
}

check() {
	if "$2" "$1" 2>&1 | sed 's/^/# /'; then
		ktap_test_pass "$1.$2"
	else
		ktap_test_fail "$1.$2"
	fi
}

ktap_print_header
ktap_set_plan 6
for monitor in bpf supervisor bpftrace; do
	check "$monitor" misled_without_firstfetch
	check "$monitor" never_misled_with_firstfetch
done
unload
ktap_finished
