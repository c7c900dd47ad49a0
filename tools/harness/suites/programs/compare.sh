#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# compare.sh [PROGRAM...]: the guest's half of `make test-programs`.
# Each workload must print the same without the module and with it, and meet no refusal.
set -u

here=$(dirname "$(readlink -f "$0")")
# shellcheck source=workloads.sh
. "$here/workloads.sh"

readonly stats=/sys/kernel/firstfetch/stats
readonly work=/dev/shm/programs

# Usage: run PROGRAM off|on
run() (
	set -eEo pipefail
	trap 'echo "failed with the module $state: $BASH_COMMAND" >&2' ERR
	state=$2
	mkdir "$work/here"
	cd "$work/here"
	"run_$1" >"$work/$state"
)

# Usage: holds COMMAND...
holds() {
	"$@" || { echo "not so: $*"; exit 1; }
}

compare() (
	[[ ! -d $stats ]] || rmmod firstfetch
	for state in off on; do
		[[ $state == off ]] || holds insmod "$FIRSTFETCH_KO"
		rm -rf "$work/here"
		# Bash would ignore `set -e` in the workload if its status were tested directly.
		run "$1" $state
		status=$?
		[[ $status == 0 ]] || { cat "$work/$state"; exit 1; }
	done
	holds diff -u "$work/off" "$work/on"
	holds grep -qxF -e "${expected[$1]}" "$work/on"
	holds test "$(<$stats/fetches)" -gt 1000
	holds test "$(<$stats/refused)" = 0
	echo "$1: $(<$stats/fetches) fetches, $(<$stats/double_fetches) double, $(<$stats/changed) changed"
)

(($#)) || mapfile -t all < <(printf '%s\n' "${!expected[@]}" | sort)
(($#)) || set -- "${all[@]}"
for name; do
	[[ -v expected[$name] ]] || { echo "no program ${name@Q}; choose from: ${!expected[*]}"; exit 2; }
done

mkdir $work
passed=0
for name; do
	compare "$name"
	status=$?
	if [[ $status == 0 ]]; then
		passed=$((passed + 1))
	else
		echo "FAILED $name"
	fi
done
echo "$passed passed, $(($# - passed)) failed"
((passed == $#))
