#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Runs in the container: it copies a file up, whites one out, and meets the seccomp filter.

busybox seq 5 >>/sub/400000
busybox mv /sub/15000 /sub/moved
busybox rm /sub/20
busybox tar -c sub | busybox gzip | busybox gunzip | busybox tar -xO sub/400000 | busybox sha256sum
busybox mkdir /stays
busybox rmdir /stays 2>&1 && exit 1
echo "pid $$ on $(busybox hostname)"
