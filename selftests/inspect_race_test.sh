#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A racing thread misleads a monitor without firstfetch, and never with it.
set -o pipefail

cd "$(dirname "$0")" || exit
# shellcheck source=/dev/null
. ../kselftest/ktap_helpers.sh
# shellcheck source=inspect/races.sh
. ./races.sh

check() {
	if race "$@" 2>&1 | sed 's/^/# /'; then
		ktap_test_pass "$1 $2 firstfetch"
	else
		ktap_test_fail "$1 $2 firstfetch"
	fi
}

ktap_print_header
ktap_set_plan 6
for monitor in bpf supervisor bpftrace; do
	# One disagreement proves the race, so the control can be shorter.
	check "$monitor" without 10000
	check "$monitor" with 100000
done
unload
ktap_finished
