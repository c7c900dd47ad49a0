#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A pair's sites are the driver's own lines, and a baseline tells one pair from another.

# shellcheck source=selftests/detector/example.sh
source "$(dirname "$0")/example.sh"

readonly readers=${FIRSTFETCH_KO%/*}/selftests/readers/readers.ko

# Usage: ask NUMBER [MODE], where the mode is that of Perl's open()
ask() {
	perl -e 'open(my $device, $ARGV[1], "/dev/readers") or die $!;
		ioctl($device, 0x7200 + $ARGV[0], my $text = "42") or die $!' "$1" "${2:-<}"
}
export -f ask

start_readers() {
	trap 'rmmod readers firstfetch' EXIT
	insmod "$FIRSTFETCH_KO"
	insmod "$readers"
}

# Usage: hunt STATUS SCRIPT [OPTION...]
hunt() {
	exits "$1" firstfetch hunt --check --module "$readers" "${@:3}" -- bash -c "$2"
}

# Saves what the script does as the baseline of another build, in which the sites may be elsewhere.
save_baseline() {
	hunt 3 "$1" --save saved.json
	jq '(.pairs[] | .first, .second).build = "other"' saved.json >baseline.json
}

through_library_functions() {
	start_readers
	hunt 3 'ask 1'
	contains "$output" 'through_library / through_library in ioctl 0x7201'
	contains "$output" 'device.c:22.*device.c:24.*reached 2 of the 10 places'
}

through_user_slice() {
	start_readers
	hunt 3 'ask 2'
	contains "$output" 'slices::read_twice / slices::read_twice in ioctl 0x7202'
	contains "$output" 'slices.rs:15.*slices.rs:16.*reached 2 of the 10 places'
}

a_baseline_names_the_inlined_function() {
	start_readers
	save_baseline 'ask 3'
	hunt 0 'ask 3' --baseline baseline.json
	hunt 3 'ask 3 ">>"' --baseline baseline.json
	contains "$output" 'inlined_other / inlined_other.*first +readers_ioctl'
}

a_baseline_names_the_request() {
	start_readers
	save_baseline 'ask 4'
	hunt 0 'ask 4' --baseline baseline.json
	hunt 3 'ask 5' --baseline baseline.json
	hunt 3 'ask 4; ask 5' --baseline baseline.json
	contains "$output" 'shared / shared in ioctl 0x7204, 0x7205'
}

run_tests through_library_functions through_user_slice a_baseline_names_the_inlined_function \
	a_baseline_names_the_request
