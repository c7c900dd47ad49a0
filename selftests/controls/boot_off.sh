#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# For a kernel booted with firstfetch=off; see test-boot-off in mk/detector.mk.

# shellcheck source=selftests/lib/controls.sh
source "$(dirname "$0")/controls.sh"

the_switch_overrides_the_parameter() {
	insmod "$FIRSTFETCH_KO" mode=enforce
	contains "$(<$knobs/mode)" '\[off\]'
	contains "$(race_once)" changed
	contains "$(<$knobs/stats/fetches)" '^0$'
}

the_mode_stays_off() {
	fails_with "not permitted" write $knobs/mode enforce
	fails_with "not permitted" write $knobs/mode detect
	write $knobs/mode off
	rmmod firstfetch
	insmod "$FIRSTFETCH_KO"
	contains "$(<$knobs/mode)" '\[off\]'
}

the_command_says_why() {
	fails_with "NOT protected: .*firstfetch=off" firstfetch status --check
	fails_with "firstfetch=off" firstfetch set mode=enforce
}

run_tests the_switch_overrides_the_parameter the_mode_stays_off the_command_says_why
