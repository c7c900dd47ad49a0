#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Every file has an entry in docs/ABI, and every entry has a file.

# shellcheck source=selftests/lib/controls.sh
source "$(dirname "$0")/controls.sh"

# Usage: same_files DIRECTORY DOCUMENT...
same_files() {
	diff <(cd "$controls" && awk '/^What:.*[^/]$/ { print $2 }' "${@:2}" | sort) \
		<(find "$1" -type f | sort)
}

sysfs() {
	local documents=(sysfs-kernel-firstfetch)

	[ ! -e $knobs/provoke ] || documents+=(sysfs-kernel-firstfetch-provoke)
	same_files $knobs "${documents[@]}"
}

debugfs() {
	local tables=/sys/kernel/debug/firstfetch documents=(debugfs-firstfetch)

	[ ! -e $tables/mapped ] || documents+=(debugfs-firstfetch-mapped)
	same_files $tables "${documents[@]}"
}

# Provoking is no setting: nothing starts it at load.
every_writable_file_is_a_parameter() {
	diff <(modinfo -F parm "$FIRSTFETCH_KO" | cut -d: -f1 | sort) \
		<(find $knobs -type f -perm -u+w ! -name provoke -printf '%P\n' | sort)
}

mount_debug
insmod "$FIRSTFETCH_KO" || exit
trap 'rmmod firstfetch' EXIT
run_tests sysfs debugfs every_writable_file_is_a_parameter
