#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# `firstfetch selftest`, against the real module and without root.

# shellcheck source=selftests/lib/controls.sh
source "$(dirname "$0")/controls.sh"

readonly group=/sys/fs/cgroup/legacy

# Usage: answers STATUS REGEX [WRAPPER...]
answers() {
	local output status=0

	output=$("${@:3}" as_nobody selftest 2>&1) || status=$?
	contains "$status $output" "^$1 .*$2"
}

# Usage: within UNSHARE-OPTION SETUP COMMAND...
within() {
	unshare "$1" bash -ec "$2; \"\$@\"" - "${@:3}"
}

hide_sys() {
	within --mount 'mount -t tmpfs none /sys' "$@"
}

reload() {
	rmmod firstfetch
	insmod "$FIRSTFETCH_KO" "$@"
}

no_alert_would_fire() {
	contains "$(cat $knobs/stats/{changed,read_backs,refused,would_refuse} | xargs)" '^0 0 0 0$'
}

without_the_module() {
	answers 3 'NOT protected: the module is not loaded'
	answers 3 'NOT protected: a second fetch got a changed value' hide_sys
	insmod "$FIRSTFETCH_KO"
}

in_each_mode() {
	local mode

	for mode in off detect; do
		write $knobs/mode $mode
		answers 3 "NOT protected: the mode is $mode"
	done
	write $knobs/mode enforce
	answers 0 'is protected: .* got the first value\.$'
	as_nobody selftest --json | jq -e '.protected and .cause == null' >/dev/null
	no_alert_would_fire
}

# Only the call itself can answer there.
where_sys_is_hidden() {
	answers 0 'is protected' hide_sys
	write $knobs/mode off
	answers 3 'NOT protected' hide_sys
	no_alert_would_fire
	write $knobs/mode detect
	answers 3 'NOT protected' hide_sys
}

under_other_settings() {
	local settings

	for settings in report=all report=changed profile=on 'zero_copy=0 pin_threshold=1' \
		'pin_threshold=5 pin_limit=0 tree_threshold=0 max_bytes=256K'; do
		reload "$settings"
		answers 0 'is protected'
		no_alert_would_fire
	done
	write $knobs/pin_threshold 4
	answers 1 'cannot tell: .*pin_threshold'
	no_alert_would_fire
}

in_an_exempt_cgroup() {
	reload exempt_cgroups=/other,/legacy
	mkdir -p $group/inner
	answers 0 'is protected'
	answers 3 'NOT protected: it is in the exempt cgroup /legacy\.$' in_cgroup $group/inner
	answers 3 'NOT protected: .*cgroup namespace' in_cgroup $group within --cgroup :

	# The module ignores the entry now, whatever the knob says.
	write $knobs/exempt_cgroups /legacy/inner
	chown 65534 $group/cgroup.procs
	answers 0 'is protected' in_cgroup $group/inner
	rmdir $group/inner $group
	no_alert_would_fire
}

with_exempt_calls() {
	reload exempt_syscalls=ioctl
	answers 0 'is protected: .*exempt: ioctl\.$'
	write $knobs/exempt_syscalls pwritev
	answers 3 'NOT protected: .*exempt.*pwritev\.$'
	no_alert_would_fire
}

# Neither its name nor its having run keeps a race from being counted.
it_hides_no_race() {
	reload
	answers 0 'is protected'
	contains "$(race_once firstfetch)" same
	contains "$(<$knobs/stats/changed)" '^1$'
}

make_work
export work controls
export -f as_nobody

run_tests without_the_module in_each_mode where_sys_is_hidden under_other_settings \
	in_an_exempt_cgroup with_exempt_calls it_hides_no_race
