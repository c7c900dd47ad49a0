# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
#
# Prepares the guest and runs rows one by one. Sourced by the generated
# /bench/rows.sh; transcript.py reads what it prints.

knobs=/sys/kernel/firstfetch

prepare() {
	/bench/busybox --install -s /bin
	mount -t debugfs debugfs /sys/kernel/debug || exit
	mount -t tracefs tracefs /sys/kernel/tracing || exit
	ip link set lo up || exit
	# Where a mapping lands decides how many page tables fork and exec build.
	echo 0 >/proc/sys/kernel/randomize_va_space
	# modprobe is read from the host. Meanwhile the guest is idle and its clock jumps,
	# past the minute that the kernel waits for a cipher to be set up.
	echo >/proc/sys/kernel/modprobe || exit
	for module in "$@"; do
		insmod "$module" || exit
	done

	echo "@begin boot"
	echo "release=$(uname -r)"
	echo "clock=$(cat /sys/devices/system/clocksource/clocksource0/current_clocksource)"
	if [ -d $knobs ]; then
		for knob in mode tree_threshold buffer_size zero_copy pin_threshold pin_limit max_bytes; do
			echo "$knob=$(cat $knobs/$knob)"
		done
	fi
	# Let the work that all this deferred finish.
	sleep 5
	echo "@end 0"
}

print_counters() {
	[ -d $knobs ] || return 0
	for counter in fetches changed refused pins extents tree_conversions; do
		read -r value <$knobs/stats/$counter
		echo "counter:$counter=$value"
	done
}

# run_row ID SCRIPT
#
# The row gets an empty directory and a process group of its own, which ends
# with it. Its output waits in a file, since the console raises interrupts.
run_row() {
	echo "@begin $1"
	mkdir /tmp/row
	: >/tmp/restore.sh
	print_counters
	(cd /tmp/row && exec setsid sh -eu "$2") </dev/null >/tmp/output 2>&1 &
	group=$!
	status=0
	wait "$group" || status=$?
	kill -KILL "-$group" 2>/dev/null || true
	sh -e /tmp/restore.sh || status=$?
	cat /tmp/output
	print_counters
	rm -rf /tmp/row
	echo "@end $status"
	# What the row left to RCU and to workqueues is not the next row's cost.
	sleep 0.2
}
