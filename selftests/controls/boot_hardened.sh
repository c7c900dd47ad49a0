#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# For a kernel booted with audit=1 debugfs=off; see test-boot-hardened in mk/detector.mk.

# shellcheck source=selftests/lib/controls.sh
source "$(dirname "$0")/controls.sh"

# Without an audit daemon, a kernel thread prints the records to the log.
audited() {
	local deadline=$((SECONDS + 60))

	until dmesg | grep -qE "type=2000 .* module=firstfetch $1 .* uid=0 .* comm=\"$2\" .*res=1"; do
		((SECONDS < deadline))
		sleep 0.1
	done
}

the_command_names_the_cause() {
	insmod "$FIRSTFETCH_KO"
	fails_with "does not offer debugfs.*debugfs=on" firstfetch report
	fails_with "does not offer debugfs" firstfetch profile
	mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing
	firstfetch watch --duration 1ms
}

changes_are_audited() {
	firstfetch set mode=detect exempt_syscalls="write,$compat:write" >/dev/null
	audited 'op=set knob=mode old=enforce new=detect' firstfetch
	audited "op=set knob=exempt_syscalls old=\\(none\\) new=$nr_write,$compat:4" firstfetch
	rmmod firstfetch
	audited 'op=unload old=detect' rmmod
}

so_is_the_lock() {
	insmod "$FIRSTFETCH_KO"
	firstfetch set lock >/dev/null
	audited 'op=set knob=lock old=0 new=1' firstfetch
	contains "$(dmesg)" 'firstfetch: lock 0 -> 1, by uid 0'
}

echo 0 >/proc/sys/kernel/printk_ratelimit

run_tests the_command_names_the_cause changes_are_audited so_is_the_lock
