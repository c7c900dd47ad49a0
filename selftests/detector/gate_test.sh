#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# `firstfetch report` and `hunt` as a gate for a driver that is built outside the tree.

# shellcheck source=selftests/detector/example.sh
source "$(dirname "$0")/example.sh"

readonly table=/sys/kernel/debug/firstfetch/pairs

# The driver's sites, in the table's own words.
sites() {
	grep -o '[^[:space:]]* \[twice[^]]*\]' $table | sort
}

passes_before_the_driver_and_fails_after() {
	start mode=detect report=off
	rmmod twice
	/bin/true
	exits 0 firstfetch report --check
	contains "$(firstfetch report --all)" 'copy_strings\+.*copy_strings\+.*harmless'

	insmod "$example"
	send polling
	exits 0 firstfetch report --check
	send trusting careful
	exits 3 firstfetch report --check --module "$example"
	contains "$output" 'trusting_write.*twice\.c:[0-9]+'
	contains "$output" 'careful_write.*twice\.c:[0-9]+'
	exits 1 firstfetch report --check --module firstfetch
	contains "$output" 'reached no place where firstfetch reads'
	[ "$(firstfetch report --sarif --module "$example" | jq -r '.runs[0].results[] |
		(.locations + .relatedLocations)[].physicalLocation.artifactLocation.uri' |
		grep -c 'twice\.c$')" -eq 4 ]
}

a_baseline_survives_a_rebuild() {
	local before

	start mode=detect report=off
	send careful
	before=$(sites)
	firstfetch report --save baseline.json >/dev/null
	rmmod twice firstfetch

	insmod "$FIRSTFETCH_KO" mode=detect report=off
	insmod "$rebuilt"
	send careful
	[[ $before && $(sites) != "$before" ]]
	exits 3 firstfetch report --check
	exits 0 firstfetch report --check --baseline baseline.json
	send trusting
	exits 3 firstfetch report --check --baseline baseline.json
	contains "$output" trusting_write
	[[ $output != *careful_write* ]]
}

names_outlive_the_driver() {
	start mode=detect report=off
	send trusting
	[ ! -d /sys/module/firstfetch_fixture ] || rmmod firstfetch_fixture
	rmmod twice
	# This may take the addresses that the driver had.
	insmod "$FIRSTFETCH_FIXTURE_KO"
	exits 3 firstfetch report --check --module twice
	rmmod firstfetch_fixture
	contains "$output" 'trusting_write\+0x.*trusting_write\+0x'

	insmod "$example"
	send trusting trusting
	[ "$(firstfetch report --json --module twice | jq -c '[.pairs[].count]')" = '[3]' ]
}

clearing_starts_afresh() {
	start mode=detect report=all 'suppress=count/copy_strings,copy_strings/copy_strings'
	dmesg --clear
	send trusting trusting
	firstfetch report --clear >/dev/null
	[ -z "$(sites)" ]
	send trusting
	[ "$(firstfetch report --json --module twice | jq -c '[.pairs[].count]')" = '[1]' ]
	[ "$(dmesg | grep -c 'double-fetch in trusting_write / trusting_write')" -eq 2 ]
}

one_pair_of_sites_can_be_suppressed() {
	local first second

	start mode=detect report=off
	send trusting careful
	{ read -r first && read -r second; } < <(grep -o 'trusting_write+[^]]*\]' $table)
	firstfetch set "suppress=$second / $first" >/dev/null
	exits 3 firstfetch report --check
	contains "$output" trusting_write
	firstfetch set "suppress=$first / $second" >/dev/null
	exits 3 firstfetch report --check
	[[ $output == *careful_write* && $output != *trusting_write* ]]
}

hunt_lists_new_pairs_and_restores_the_knobs() {
	start
	exits 3 firstfetch hunt --check --module "$example" -- bash -c 'send trusting polling'
	contains "$output" 'trusting_write.*twice\.c:[0-9]+.*1 new pair'
	contains "$(<$knobs/mode)" '\[enforce\]'

	# shellcheck disable=SC2016 # The workload's parent is the hunt.
	exits 1 firstfetch hunt -- bash -c 'kill $PPID; exec sleep 100'
	contains "$(<$knobs/mode)" '\[enforce\]'
}

only_a_kernel_built_for_it_provokes() {
	local words

	start
	words=$(grep -acE 'provok(ing|ed)' "$FIRSTFETCH_KO" || true)
	if [[ $FIRSTFETCH_KERNEL == @(debug|btf) ]]; then
		contains "$(<$knobs/provoke)" '^off$'
		[ "$words" -gt 0 ]
	else
		[ -z "$(find $knobs -name '*provok*')" ]
		[ "$words" -eq 0 ]
	fi
}

run_tests passes_before_the_driver_and_fails_after a_baseline_survives_a_rebuild \
	names_outlive_the_driver clearing_starts_afresh one_pair_of_sites_can_be_suppressed \
	hunt_lists_new_pairs_and_restores_the_knobs only_a_kernel_built_for_it_provokes
