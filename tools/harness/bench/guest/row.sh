# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
#
# What a row's script can call. Any command that fails, fails the row.

knobs=/sys/kernel/firstfetch
tracing=/sys/kernel/tracing

# Run a command once for each of the row's runs.
repeat() {
	run=0
	while [ "$run" -lt "$RUNS" ]; do
		"$@"
		run=$((run + 1))
	done
}

# expect WHAT EXPECTED ACTUAL
expect() {
	[ "$2" = "$3" ] && return
	echo "$1: expected $2, found $3"
	return 1
}

# Set a knob until the row ends.
set_knob() {
	old=$(cat "$knobs/$1")
	echo "echo '$old' >$knobs/$1" >>/tmp/restore.sh
	echo "$2" >"$knobs/$1"
}

# The profile sees only the calls that fetch. An instance of ftrace counts them all.
start_profile() {
	echo "echo off >$knobs/profile; rmdir $tracing/instances/calls" >>/tmp/restore.sh
	mkdir $tracing/instances/calls
	echo 4 >$tracing/instances/calls/buffer_size_kb
	echo 1 >$tracing/instances/calls/events/raw_syscalls/sys_enter/enable
	echo on >$knobs/profile
}

print_profile() {
	echo off >$knobs/profile
	echo 0 >$tracing/instances/calls/tracing_on
	grep -m 1 entries-written $tracing/instances/calls/trace
	sed 's/^/profile: /' /sys/kernel/debug/firstfetch/profile
}

# Wait until a server listens on a TCP port.
await_port() {
	tries=0
	until grep -q "$(printf ':%04X 00000000:0000 0A' "$1")" /proc/net/tcp; do
		tries=$((tries + 1))
		if [ "$tries" -gt 200 ]; then
			echo "nothing listens on port $1"
			return 1
		fi
		sleep 0.1
	done
	sleep 0.5
}
