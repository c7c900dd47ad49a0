# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What the tests of lockstep share. They run in $work.

# shellcheck source=selftests/lib/wrapper.sh
. ./wrapper.sh

# Copied to where an ordinary user can run them.
work=$(mktemp -d -p /dev/shm)
trap 'rm -r "$work"; rmmod firstfetch' EXIT
chmod 1777 "$work"
cp lockstep "$work"
for program in flawed flawed_fixed sound plugin.so; do
	cp lockstep_$program "$work/$program"
done
cd "$work" || exit
ip link set lo up

export HOME=$work SHELL=/bin/sh TMPDIR=$work
# The runner's, which would be loaded into every program.
unset LD_PRELOAD

# Usage: quietly COMMAND...; prints its reports, and fails unless it printed nothing else.
quietly() {
	local status

	{ "$@" >printed; } 2>&1
	status=$?
	[[ ! -s printed ]] || { echo "it printed $(wc -c <printed) bytes"; return 1; }
	return $status
}

# Usage: same OPTIONS COMMAND...; the command must print the same under lockstep as by itself.
same() {
	"${@:2}" >alone && [[ -s alone ]] || return
	# shellcheck disable=SC2086 # several options
	./lockstep $1 -- "${@:2}" >together && cmp alone together
}
