#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# In the guest, at the top of the first release's tree: runs the selftests named. Each
# may be followed, in the same argument, by options of kselftest's harness.
set -u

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
for test; do
	# shellcheck disable=SC2086 # The options are words.
	check ./$test
done
# These come last, because one of them locks the module.
while read -ra line; do
	check loads_with "${line[@]}"
done <<<"$settings"
echo "$passed passed, $failed failed"
((failed == 0))
