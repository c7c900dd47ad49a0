# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What the tests of the example supervisor share. They run in $work.

# shellcheck source=/dev/null
. ../kselftest/ktap_helpers.sh

# Copied to where an ordinary user can run them.
work=$(mktemp -d -p /dev/shm)
trap 'rm -r "$work"; rmmod firstfetch' EXIT
chmod 755 "$work"
cp inspect_supervise "$work/supervise"
cp inspect_try "$work/try"
cp inspect_try "$work/other"
cd "$work" || exit
touch allowed forbidden
ip link set lo up

tests=0
# expect NAME STATUS PATTERN COMMAND...: the pattern is for both outputs together.
expect() {
	local name=$1 status=$2 pattern=$3 output seen
	shift 3
	output=$("$@" 2>&1)
	seen=$?
	tests=$((tests + 1))
	# shellcheck disable=SC2053 # a pattern
	if [[ $seen == "$status" && $output == $pattern ]]; then
		ktap_test_pass "$name"
	else
		ktap_print_msg "status $seen, output ${output@Q}"
		ktap_test_fail "$name"
	fi
}
