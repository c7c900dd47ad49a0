#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# lock, as a module parameter.

# shellcheck source=selftests/lib/controls.sh
source "$(dirname "$0")/../controls.sh"

parameters_after_the_lock_still_apply() {
	insmod "$FIRSTFETCH_KO" lock=on max_bytes=32MB
	contains "$(<$knobs/lock)" '^1$'
	contains "$(<$knobs/max_bytes)" '^33554432$'
}

run_tests parameters_after_the_lock_still_apply nothing_can_change
