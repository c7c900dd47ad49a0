# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Shared by the tests that use examples/driver.

# shellcheck source=selftests/lib/controls.sh
source "$(dirname "${BASH_SOURCE[0]}")/controls.sh"

readonly example=${FIRSTFETCH_KO%/*}/examples/driver/twice.ko
# shellcheck disable=SC2034 # Some of the tests use it.
readonly rebuilt=${FIRSTFETCH_KO%/*}/selftests/rebuilt/twice.ko

# Usage: send DEVICE...
send() {
	local device

	for device; do
		[ -c "/dev/twice-$device" ] && printf '\x02\0\0\0hi' >"/dev/twice-$device" || return
	done
}
export -f send

# Usage: exits STATUS COMMAND...; leaves what it printed in $output.
exits() {
	local status=0

	output=$("${@:2}" 2>&1) || status=$?
	[ $status -eq "$1" ] && return
	printf 'status %s, not %s, from %s:\n%s\n' $status "$1" "${*:2}" "$output"
	return 1
}

# Usage: start PARAMETER...; loads the module and the driver until the test ends.
start() {
	trap 'rmmod twice 2>/dev/null || true; rmmod firstfetch' EXIT
	insmod "$FIRSTFETCH_KO" "$@"
	insmod "$example"
}

mount_debug
cd "$(mktemp -d)" || exit
