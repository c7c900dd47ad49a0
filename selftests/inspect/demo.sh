#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# demo.sh DIRECTORY: the guest's half of `make demo-inspect`. DIRECTORY has the programs.
set -uo pipefail

# shellcheck source=races.sh
. "$(dirname "$0")/races.sh"
cd "$1" || exit

status=0

show() {
	printf '\n%s\n' "$2"
	for state in without with; do
		printf '  '
		race "$1" "$state" 100000 || status=1
	done
}

echo "One thread keeps opening a path, which another flips between /dev/null and /dev/null~."
show bpf "A BPF program on sys_enter reads the path with bpf_probe_read_user_str:"
show supervisor "The example supervisor allows only /dev/null~; to disagree is to open /dev/null:"
show bpftrace "Unmodified bpftrace runs this:
	$ONE_LINER"

if [ "$status" -eq 0 ]; then
	printf '\nEvery monitor was misled without firstfetch, and none was with it.\n'
else
	printf '\nFAILED: the results are not as they should be.\n' >&2
fi
exit "$status"
