# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # guest.sh sets the rest
#
# Each workload must print the same without the module and with it, and meet no refusal.

# shellcheck source=workloads.sh
. "$here/workloads.sh"

readonly work=/dev/shm/programs
# shellcheck disable=SC2034 # guest.sh reads it
mapfile -t tests < <(printf '%s\n' "${!expected[@]}" | sort)

record() (
	trap '(($? == 0)) || cat "$work/$state" >&2' EXIT
	rm -rf $work/here
	mkdir -p $work/here
	cd $work/here || exit
	"run_$1" >"$work/$state"
)

run_test() {
	off_and_on record "$1"
	diff -u $work/off $work/on
	grep -qxF -e "${expected[$1]}" $work/on
	(cd "$stats" && grep . fetches double_fetches changed refused) | xargs
	(($(<"$stats/fetches") > 1000 && $(<"$stats/refused") == 0))
}
