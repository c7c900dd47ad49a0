#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The guest's half of tools/vm: finish the set-up, run the command, and write its
# exit status to the directory shared with the host. No status means failure.
set -eu

session=${0%/*}
declare -a command drivers environment insmod late_cpus scratch visible workarounds writable
declare directory foreign modules mount_options settle
# shellcheck source=/dev/null
. "$session/job"

# The guest mounts its own /run, /var/tmp and so on, which may hide the checkout.
reveal() {
	if [ ! -d /run/host ]; then
		mkdir /run/host
		mount --bind / /run/host
	fi
	mkdir -p "$1"
	mount --bind "/run/host$1" "$1"
}

# Usage: overlay FROM AT. What is written at AT stays in the guest.
overlay() {
	local layers

	layers=$(mktemp -d -p /run)
	mkdir "$layers"/{lower,upper,work}
	mount --bind "$1" "$layers/lower"
	mount -t overlay -o "lowerdir=$layers/lower,upperdir=$layers/upper,workdir=$layers/work" none "$2"
}

# End every process but init, this shell and those given.
kill_all_but() {
	local entry pid
	for entry in /proc/[0-9]*; do
		pid=${entry#/proc/}
		if [[ -e $entry/exe && " 1 $$ $* " != *" $pid "* ]]; then
			kill -KILL "$pid" 2>/dev/null || true
		fi
	done
}

# udev has named the I/O ports. From here on it would only disturb counts and timings.
kill_all_but

if ((foreign)); then
	mkdir /run/host
	mount -t 9p -o "ro,$mount_options,cache=loose" host /run/host
fi
for path in "${visible[@]}"; do
	if ((foreign)) || [ ! -e "$path" ]; then
		reveal "$path"
	fi
done
for path in "${workarounds[@]}"; do
	insmod "$path"
done
for cpu in "${late_cpus[@]}"; do
	echo 1 >"/sys/devices/system/cpu/cpu$cpu/online"
done
# virtme-ng provides the modules only if the host has a /lib/modules to mount over.
if [ -n "$modules" ]; then
	[ -d /lib/modules ] || overlay /lib /lib
	mkdir -p /lib/modules
	overlay "$modules" /lib/modules
fi
for driver in "${drivers[@]}"; do
	modprobe -q "$driver" || true
done
for path in "${scratch[@]}"; do
	overlay "$path" "$path"
done
for index in "${!writable[@]}"; do
	mkdir -p "${writable[index]}"
	mount -t 9p -o "$mount_options,cache=mmap" "rw$index" "${writable[index]}"
done
cd "$directory"
export "${environment[@]}"

# A virtio port opens only once, so /dev/stdout works only if the command gets pipes.
ln -sf /proc/self/fd/1 /dev/stdout
ln -sf /proc/self/fd/2 /dev/stderr
exec {out}> >(exec cat)
out_relay=$!
exec {err}> >(exec cat >&2 {out}>&-)
err_relay=$!

[ "${#insmod[@]}" -eq 0 ] || insmod "${insmod[@]}"
[ "$settle" -eq 0 ] || sleep "$settle"

# The session of its own keeps a `kill 0` away from this shell and the relays.
status=0
setsid --wait -- "${command[@]}" >&"$out" 2>&"$err" {out}>&- {err}>&- || status=$?
exec {out}>&- {err}>&-

kill_all_but "$out_relay" "$err_relay"
while kill -0 "$out_relay" 2>/dev/null || kill -0 "$err_relay" 2>/dev/null; do
	sleep 0.05
	kill_all_but "$out_relay" "$err_relay"
done
echo "$status" >"$session/status"
