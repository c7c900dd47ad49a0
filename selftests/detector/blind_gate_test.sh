#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A gate must not pass when it cannot have seen a driver's double fetches.

# shellcheck source=selftests/detector/example.sh
source "$(dirname "$0")/example.sh"

# Usage: hunt_fails MESSAGE SCRIPT [OPTION...]
hunt_fails() {
	exits 1 firstfetch hunt --check --module twice "${@:3}" -- bash -c "$2"
	contains "$output" "$1"
}

# Usage: report_fails MESSAGE
report_fails() {
	exits 1 firstfetch report --check --module twice
	contains "$output" "$1"
}

tests_that_do_not_pass() {
	start
	exits 0 firstfetch hunt --check --module twice -- bash -c 'send polling'
	hunt_fails 'exited with status 7' 'send polling; exit 7'
	hunt_fails 'killed by signal 11' "send polling; kill -SEGV \$\$"
	hunt_fails 'exited with status 127' 'send polling; ./no-such-tests'
	hunt_fails 'timed out' 'send polling; sleep 600' --timeout 1s
	hunt_fails 'no baseline is saved' 'send careful; false' --save baseline.json
	[ ! -e baseline.json ]
}

an_unknown_module() {
	start mode=detect report=off
	send polling
	exits 0 firstfetch report --check --module twice
	exits 1 firstfetch report --check --module twise
	contains "$output" 'no module called twise'
	hunt_fails 'no module called twise' 'send polling' --module twise
}

tests_that_reach_no_read() {
	start mode=detect report=off
	report_fails 'reached no place where twice reads'
	send polling
	hunt_fails 'reached no place where twice reads' true
}

reads_of_an_earlier_build() {
	start mode=detect report=off
	send polling
	rmmod twice
	exits 0 firstfetch report --check --module twice
	insmod "$rebuilt"
	report_fails 'reached no place'
}

exempt_calls() {
	start mode=detect report=off exempt_syscalls=getcwd
	send polling
	report_fails 'set exempt_syscalls='
	hunt_fails 'set exempt_syscalls=' 'send polling'
	firstfetch set exempt_syscalls= >/dev/null
	exits 0 firstfetch report --check --module twice

	hunt_fails 'calls were exempt' "send polling; echo write >$knobs/exempt_syscalls
		send trusting; echo >$knobs/exempt_syscalls"
	report_fails 'calls were exempt.*report --clear'
	firstfetch report --clear
	send polling
	exits 0 firstfetch report --check --module twice
}

a_pause_in_watching() {
	local knob

	start
	firstfetch set mode=detect >/dev/null
	for knob in mode=enforce mode=off report=changed; do
		send polling
		exits 0 firstfetch report --check --module twice
		hunt_fails 'not watched for a part' "send polling; firstfetch set $knob
			firstfetch set mode=detect report=off; send polling"
		report_fails 'not watched for a part'
		firstfetch report --clear
	done
}

a_table_that_was_emptied() {
	start
	hunt_fails 'emptied during the run' 'send trusting; firstfetch report --clear; send polling'
}

coverage_lists_the_lines_not_reached() {
	start
	exits 3 firstfetch hunt --check --module "$example" -- bash -c 'send careful'
	contains "$output" 'reached 2 of the 5 places where this module reads user memory'
	contains "$output" 'not reach:.*twice.c:36 +trusting_write.*twice.c:40 .*twice.c:69 +polling'
	exits 3 firstfetch hunt --check --module "$example" -- bash -c 'send careful trusting polling'
	contains "$output" 'reached 5 of the 5 places'
}

run_tests tests_that_do_not_pass an_unknown_module tests_that_reach_no_read \
	reads_of_an_earlier_build exempt_calls a_pause_in_watching a_table_that_was_emptied \
	coverage_lists_the_lines_not_reached
