#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Provoking, and `firstfetch hunt` on top of it. No thread races in any of these.

# shellcheck source=selftests/detector/example.sh
source "$(dirname "$0")/../example.sh"

readonly tainted_by_user=64
readonly warning='WARNING: .* trusting_write'

# The driver's warning is the result here. It is kept from the console, where it
# would fail the run, so each test checks that the log holds no other.
start_quietly() {
	local levels

	start "$@"
	levels=$(</proc/sys/kernel/printk)
	# shellcheck disable=SC2064 # The levels are those of now.
	trap "rmmod twice firstfetch; echo '$levels' >/proc/sys/kernel/printk" EXIT
	dmesg --clear
	dmesg --console-level 1
}

no_other_trouble() {
	! dmesg | grep -E 'WARNING: |BUG: |UBSAN: |INFO: ' | grep -vE "$warning"
}

# Usage: verdict FUNCTION, of the hunt in $output
verdict() {
	jq -r --arg name "$1" '.pairs[] | select(.second.function == $name) | .provoked.verdict' \
		<<<"$output"
}

the_knob_changes_the_second_fetch() {
	start_quietly mode=detect report=off
	send trusting careful polling
	write $knobs/provoke 'seed=5 module=twice'
	contains "$(<$knobs/provoke)" '^seed=5 module=twice$'
	contains "$(firstfetch status)" 'provoke +seed=5 module=twice'
	(($(</proc/sys/kernel/tainted) & tainted_by_user))

	send polling
	fails_with 'temporarily unavailable' send careful
	send trusting
	contains "$(dmesg)" "provoking trusting_write[^/]*/.* with seed 5, .*past the check.*$warning"
	contains "$(cat $knobs/stats/provoked{,_failed} | xargs)" '^2 1$'

	write $knobs/provoke off
	send careful
	no_other_trouble
}

a_seed_gives_the_same_value_again() {
	local seed

	start_quietly mode=detect report=off
	for seed in 5 5 10; do
		write $knobs/provoke "seed=$seed pair=trusting_write / trusting_write"
		send trusting careful
	done
	contains "$(dmesg | grep -o 'a length of [0-9]*' | uniq -c | awk '{ print $1 }' | xargs)" '^2 1$'
	no_other_trouble
}

only_chosen_tasks_are_provoked() {
	start mode=detect report=off
	write $knobs/provoke 'task=chosen module=twice'
	send careful
	(
		printf chosen-one >/proc/self/comm
		fails_with 'temporarily unavailable' send careful
	)
}

bad_choices_change_nothing() {
	local choice

	start mode=enforce
	fails_with . write $knobs/provoke 'seed=1 module=twice'
	write $knobs/mode detect
	for choice in on seed=1 'seed=x module=twice' pid=0 pair=one 'module=twice colour=red'; do
		fails_with 'Invalid argument' write $knobs/provoke "$choice"
	done
	contains "$(<$knobs/provoke)" '^off$'
}

enforce_is_never_provoked() {
	start mode=detect report=off
	write $knobs/provoke 'seed=5 module=twice'
	write $knobs/mode enforce
	send careful trusting
	contains "$(<$knobs/stats/provoked)" '^0$'
}

hunt_tells_the_two_apart() {
	start_quietly
	output=$(firstfetch hunt --json --disposable --module twice -- \
		bash -c 'send trusting polling; send careful')
	contains "$(verdict trusting_write)" '^kernel_complained$'
	contains "$(verdict careful_write)" '^rejected$'
	[ "$(jq '.pairs | length' <<<"$output")" -eq 2 ]
	contains "$(cat $knobs/{mode,provoke})" '\[enforce\].*off$'
	no_other_trouble
}

hunt_provokes_only_a_disposable_machine() {
	start
	exits 0 firstfetch hunt --module twice -- bash -c 'send trusting'
	contains "$output" 'pass --disposable'
	contains "$(<$knobs/stats/provoked)" '^0$'
}

run_tests the_knob_changes_the_second_fetch a_seed_gives_the_same_value_again \
	only_chosen_tasks_are_provoked bad_choices_change_nothing enforce_is_never_provoked \
	hunt_tells_the_two_apart hunt_provokes_only_a_disposable_machine
