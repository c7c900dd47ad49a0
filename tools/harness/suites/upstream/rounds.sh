# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # cli.py and guest.sh set the rest
#
# Each of $rounds records the programs' results with the module off and on. verdict.py judges them.

# shellcheck disable=SC2034 # guest.sh reads it
read -ra tests <<<"$rounds"

record() {
	"$here/run" "$suites" "$results/$state/${1#first}" "$quick" "$only"
}

run_test() {
	off_and_on record "$1"
	module off
}
