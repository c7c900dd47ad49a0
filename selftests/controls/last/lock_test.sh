#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# lock, set at run time by the command.

# shellcheck source=selftests/lib/controls.sh
source "$(dirname "$0")/../controls.sh"

the_race_succeeds_without_the_module() {
	contains "$(race_once)" changed
}

one_command_sets_and_locks() {
	insmod "$FIRSTFETCH_KO" mode=off
	firstfetch set lock=1 mode=enforce max_bytes=32M >/dev/null
	contains "$(<$knobs/max_bytes)" '^33554432$'
}

the_command_says_so() {
	contains "$(firstfetch status)" "is protected: .*locked until reboot"
	fails_with "locked until reboot" firstfetch set mode=off
}

asking_again_succeeds() {
	contains "$(firstfetch set lock=1 mode=enforce max_bytes=32M)" 'mode = enforce'
	fails_with "locked until reboot, with max_bytes=32M" firstfetch set lock max_bytes=64M
}

run_tests the_race_succeeds_without_the_module one_command_sets_and_locks nothing_can_change \
	the_command_says_so asking_again_succeeds
