#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The guest's half of tools/check-driver. MODULES is a list of names, and HOW is
# "load" or "no-load".
#
#   guest.sh start HOW MODULES COMMAND...   sets the guest up, and runs the hunt
#   guest.sh run HOW MODULES COMMAND...     is one run of the driver's tests
set -u

step=$1 how=$2
read -ra modules <<<"$3"
shift 3

# Whatever an earlier run did, the tests find the modules as the first run did.
if [ "$step" = run ]; then
	if [ "$how" = load ]; then
		modprobe -a "${modules[@]}"
	else
		loaded=$(cut -d ' ' -f 1 /proc/modules | grep -xF -f <(printf '%s\n' "${modules[@]}"))
		# /proc/modules lists a module before those that it uses.
		xargs -r rmmod <<<"$loaded"
	fi
	exec "$@"
fi

# The host's settings are for its own kernel.
for directory in /etc/modprobe.d /lib/modprobe.d /usr/local/lib/modprobe.d; do
	[ ! -d $directory ] || mount -t tmpfs none $directory
done
mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug
ip link set lo up

if [ "$how" = load ] && ! modprobe -a "${modules[@]}"; then
	dmesg | tail -n 5 >&2
	echo "check-driver: error: the driver did not load; if it needs parameters," \
		"pass --no-load and run modprobe in the command" >&2
	exit 1
fi
exec "$@"
