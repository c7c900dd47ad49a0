#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The first thing a benchmark guest runs: unpack IMAGE onto a tmpfs and run its
# rows in a chroot there, so that no row touches the host's files.
set -eu

image=$1
root=/run/bench

mkdir -p "$root"
mount -t tmpfs -o mode=755 bench "$root"
busybox tar -xf "$image" -C "$root"
for tree in dev proc sys; do
	mount --bind "/$tree" "$root/$tree"
done
exec env -i PATH=/bench:/usr/sbin:/usr/bin:/bin HOME=/tmp chroot "$root" /bin/sh /bench/rows.sh
