# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For tests that run a command, and look at its status and its output.

# shellcheck source=/dev/null
. ../kselftest/ktap_helpers.sh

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

# Usage: await COMMAND...
await() {
	local deadline=$((SECONDS + 60))

	until "$@"; do
		((SECONDS < deadline)) || return
		sleep 0.05
	done
}
