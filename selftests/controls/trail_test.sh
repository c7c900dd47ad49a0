#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The log says who changed what is protected. boot_hardened.sh covers the audit records and the lock.

# shellcheck source=selftests/lib/controls.sh
source "$(dirname "$0")/controls.sh"

logged() {
	dmesg --read-clear --notime | grep '^firstfetch: .*, by uid' || true
}

mode_exemption_and_unload() {
	insmod "$FIRSTFETCH_KO"
	firstfetch set "exempt_syscalls=write,$compat:write" mode=off >/dev/null
	rmmod firstfetch
	diff - <(logged | sed 's/pid [0-9]* /pid N /') <<-END
		firstfetch: exempt_syscalls (none) -> $nr_write,$compat:4, by uid 0, pid N "firstfetch"
		firstfetch: mode enforce -> off, by uid 0, pid N "firstfetch"
		firstfetch: unloaded in mode off, by uid 0, pid N "rmmod"
	END
}

an_exempt_cgroup() {
	insmod "$FIRSTFETCH_KO"
	write $knobs/exempt_cgroups /BUG:/
	contains "$(logged)" 'exempt_cgroups \(none\) -> /\\x42UG\\x3a, by uid 0'
	rmmod firstfetch
	dmesg --clear
}

nothing_else_is_logged() {
	fails_with Invalid insmod "$FIRSTFETCH_KO" mode=bogus
	insmod "$FIRSTFETCH_KO"
	write $knobs/mode enforce
	write $knobs/max_bytes 32M
	fails_with Invalid write $knobs/mode bogus
	contains "$(logged)" '^$'
}

the_author_is_the_real_user_and_stays_text() {
	printf 'x"\rBUG: y' >/proc/$BASHPID/comm
	write $knobs/mode detect
	contains "$(logged)" 'pid [0-9]+ "x\\x22\\x0d\\x42UG\\x3a y"$'
	setpriv --ruid 1234 tee $knobs/mode <<<enforce >/dev/null
	contains "$(logged)" 'detect -> enforce, by uid 1234,'
}

a_long_list_leaves_room_for_its_author() {
	write $knobs/exempt_syscalls "$(seq -s, 0 1000)"
	write $knobs/exempt_syscalls "$(seq -s, 1 1000)"
	contains "$(logged | tail -n 1)" '\.\.\. -> 1,2,[0-9,]+\.\.\., by uid 0, pid [0-9]+ ".+"$'
}

trap '[[ ! -d $knobs ]] || rmmod firstfetch' EXIT
dmesg --clear

run_tests mode_exemption_and_unload an_exempt_cgroup nothing_else_is_logged \
	the_author_is_the_real_user_and_stays_text a_long_list_leaves_room_for_its_author
