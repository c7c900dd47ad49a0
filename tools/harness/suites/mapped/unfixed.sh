#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# In the guest: makes traffic with a fix undone, and keeps the report of each run.
#
# Usage: unfixed.sh PROGRAM FIRSTFETCH RESULTS SWITCH:TRAFFIC...
#
# The report goes to RESULTS/SWITCH:TRAFFIC, unless the traffic fails. A SWITCH that names no bug
# leaves every fix in place.
set -eu

readonly program=$1 firstfetch=$2 results=$3
shift 3

for run; do
	read -ra traffic <<<"${run#*:}"
	echo "${run%%:*}" >/sys/module/unfixed/parameters/bug
	"$firstfetch" report --clear
	if "$program" "${traffic[@]}"; then
		"$firstfetch" report --all --json >"$results/$run"
	fi
done
