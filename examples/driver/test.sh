#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The example driver's tests: a well-formed message for each device that is named, or for all.
set -e

[ $# -gt 0 ] || set -- trusting careful polling
for device; do
	test -c "/dev/twice-$device"
	printf '\2\0\0\0hi' >"/dev/twice-$device"
done
