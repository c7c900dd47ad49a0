#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# In the guest: runs the tests of a Bash file, and reports in TAP.
#
# Usage: guest.sh FILE [VARIABLE=VALUE...] -- [TEST...]
#
# FILE lists its tests in the array `tests`, and defines `run_test NAME`. A test ends at its first
# failing command. It can use the variables given, and those and the functions below.
set -u

readonly stats=/sys/kernel/firstfetch/stats
# shellcheck disable=SC2034 # for FILE
readonly here=${1%/*}

# Usage: module off|on|KNOB...; unloads the module, or loads it afresh.
module() {
	[[ ! -d $stats ]] || rmmod firstfetch
	case $1 in
	off) ;;
	on) insmod "$FIRSTFETCH_KO" ;;
	*) insmod "$FIRSTFETCH_KO" "$@" ;;
	esac
}

# Usage: off_and_on COMMAND...; runs it without the module and then with it, as $state says.
off_and_on() {
	local state

	for state in off on; do
		module $state
		"$@"
	done
}

_file=$1
shift
while [[ $1 != -- ]]; do
	declare "$1"
	shift
done
shift
declare -a tests
# shellcheck source=/dev/null
. "$_file"

(($#)) || set -- "${tests[@]}"
for _name; do
	[[ " ${tests[*]} " == *" $_name "* ]] && continue
	echo "no test ${_name@Q}; choose from: ${tests[*]}" >&2
	exit 2
done

echo "1..$#"
_number=0
for _name; do
	echo "# $_name"
	# Not a pipe, which a daemon that a failed test leaves behind would hold open.
	_output=$(mktemp)
	# Bash would ignore `set -e` in the test if its status were tested directly.
	(
		set -eEo pipefail
		trap 'echo "failed${state:+ with the module $state}: $BASH_COMMAND" >&2' ERR
		run_test "$_name"
	) &>"$_output"
	_status=$?
	awk '{ print "# " $0 }' "$_output"
	((_status == 0)) || printf 'not '
	echo "ok $((++_number)) $_name"
done
