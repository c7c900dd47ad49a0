# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Shared by the shell tests of the knobs and the command.

controls=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
# shellcheck source=/dev/null
source "$controls/../kselftest/ktap_helpers.sh"

export PATH=$controls:$PATH
readonly knobs=/sys/kernel/firstfetch

# The ABIs, and the numbers of some calls. i386 and 32-bit Arm agree on all that the tests use.
# shellcheck disable=SC2034 # for the tests
if [[ $HOSTTYPE == x86_64 ]]; then
	native=x86_64 compat=i386 prefixes=('' i386: x32:)
	nr_write=1 nr_ioctl=16 every_ioctl=16,i386:54,x32:514
	read_write_ioctl=0,1,$every_ioctl
else
	native=aarch64 compat=arm prefixes=('' arm:)
	nr_write=64 nr_ioctl=29 every_ioctl=29,arm:54
	read_write_ioctl=29,63,64,arm:54
fi

mount_debug() {
	mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug
	[ -d /sys/kernel/tracing/events ] || mount -t tracefs none /sys/kernel/tracing
}

# Usage: contains TEXT REGEX
contains() {
	[[ $1 =~ $2 ]] && return
	printf 'expected /%s/ in:\n%s\n' "$2" "$1"
	return 1
}

# Usage: fails_with REGEX COMMAND...
fails_with() {
	local output

	if output=$("${@:2}" 2>&1); then
		echo "succeeded: ${*:2}"
		return 1
	fi
	contains "$output" "$1"
}

# After the lock: no knob can be written, even with its own value, and the module stays.
nothing_can_change() {
	local file before value

	for file in "$knobs"/*; do
		[[ -f $file && $file != */version ]] || continue
		before=$(<"$file")
		value=${before#*[}
		fails_with "not permitted" write "$file" "${value%]*}"
	done
	fails_with "not permitted" write $knobs/lock 0
	fails_with "not permitted" write $knobs/mode off
	fails_with . rmmod firstfetch
	fails_with . rmmod --force firstfetch
	contains "$(</proc/modules)" 'firstfetch [0-9]+ [0-9]+ firstfetch, Live'
	contains "$(<$knobs/mode)" '\[enforce\]'
	contains "$(race_once)" same
}

write() {
	echo "$2" >"$1"
}

# Usage: in_cgroup DIRECTORY COMMAND...
in_cgroup() (
	write "$1/cgroup.procs" 0
	"${@:2}"
)

# Makes the directory $work. It goes when the test ends, and the module with it.
make_work() {
	work=$(mktemp -d)
	trap 'rm -r "$work"; [[ ! -d $knobs ]] || rmmod firstfetch' EXIT
	chmod 755 "$work"
}

# Runs `firstfetch ARG...` without root. The checkout may be out of that user's reach.
as_nobody() {
	[[ -x $work/firstfetch ]] || install -m 755 "$controls/firstfetch" "$work"
	setpriv --reuid 65534 --regid 65534 --clear-groups "$work/firstfetch" "$@"
}

# Runs each named function as one test, which ends at its first failing command.
run_tests() {
	local name status

	ktap_print_header
	ktap_set_plan $#
	for name; do
		(
			set -eE
			trap 'echo "failed: $BASH_COMMAND"' ERR
			"$name"
		) 2>&1 | sed 's/^/# /'
		status=${PIPESTATUS[0]}
		ktap_test_result "$name" [ "$status" -eq 0 ]
	done
	ktap_finished
}
