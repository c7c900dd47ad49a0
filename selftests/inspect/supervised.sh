# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What the tests of the example supervisor share. They run in $work.

# shellcheck source=selftests/lib/wrapper.sh
. ./wrapper.sh

# Copied to where an ordinary user can run them.
work=$(mktemp -d -p /dev/shm)
trap 'rm -r "$work"; rmmod firstfetch' EXIT
chmod 755 "$work"
cp inspect_supervise "$work/supervise"
cp inspect_try "$work/try"
cp inspect_try "$work/other"
cd "$work" || exit
touch allowed forbidden
ip link set lo up
