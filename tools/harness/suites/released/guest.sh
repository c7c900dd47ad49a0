#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# In the guest, at the top of the first release's tree: runs the selftests named, such
# as knobs_test, or else all of them. Only the tests in changed.txt may fail.
set -u

changed=$(dirname "$0")/../../../released/changed.txt
export FIRSTFETCH_FIXTURE_KO=$PWD/selftests/fixture/firstfetch_fixture.ko
passed=0 failed=0

check() {
	local output
	if output=$("$@" 2>&1); then
		echo "ok     $*"
		passed=$((passed + 1))
	else
		printf '%s\nFAILED %s\n' "$output" "$*"
		failed=$((failed + 1))
	fi
}

selftest() {
	local output failures one_cpu=()
	# The released `watch` takes a task's name from ftrace, which learns it only when the task
	# next leaves its CPU. From another CPU it can read the event sooner, and prints <...>.
	[[ $1 != cli_test.sh ]] || one_cpu=(taskset -c 0)
	output=$("${one_cpu[@]}" "./$1" 2>&1) && return
	echo "$output"
	failures=$(sed -n 's/^not ok [0-9]* //p' <<<"$output")
	[[ $failures ]] && ! grep -vxFf "$changed" <<<"$failures"
}

# Loads the module with a line of the released modprobe.d file, and finds each value in effect.
loads_with() {
	local setting
	rmmod firstfetch 2>/dev/null
	insmod "$FIRSTFETCH_KO" "$@" || return
	for setting; do
		grep -wF "${setting#*=}" "/sys/kernel/firstfetch/${setting%%=*}" || return
	done
}

settings=$(sed -n 's/^#options firstfetch //p' packaging/modprobe.conf)
cd build/selftests/kselftest/firstfetch || exit
(($#)) || set -- *_test *_test.sh
for test; do
	check selftest "$test"
done
# These come last, because one of them locks the module.
while read -ra line; do
	check loads_with "${line[@]}"
done <<<"$settings"
echo "$passed passed, $failed failed"
((failed == 0))
