#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# In the guest: makes traffic with a fix undone, and keeps the detector's table of each run.
#
# Usage: unfixed.sh PROGRAM RESULTS SWITCH:TRAFFIC...
#
# The table goes to RESULTS/SWITCH:TRAFFIC, unless the traffic fails. A SWITCH that names no bug
# leaves every fix in place.
set -eu

readonly program=$1 results=$2 detector=/sys/kernel/debug/firstfetch
shift 2

for run; do
	read -ra traffic <<<"${run#*:}"
	echo "${run%%:*}" >/sys/module/unfixed/parameters/bug
	echo 1 >$detector/clear
	if "$program" "${traffic[@]}"; then
		cat $detector/mapped >"$results/$run"
	fi
done
