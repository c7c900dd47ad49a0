#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Every file has an entry in docs/ABI, and every entry has a file.

# shellcheck source=selftests/lib/controls.sh
source "$(dirname "$0")/controls.sh"

# Usage: same_files DOCUMENT DIRECTORY
same_files() {
	diff <(awk '/^What:.*[^/]$/ { print $2 }' "$controls/$1" | sort) <(find "$2" -type f | sort)
}

sysfs() {
	same_files sysfs-kernel-firstfetch $knobs
}

debugfs() {
	same_files debugfs-firstfetch /sys/kernel/debug/firstfetch
}

every_writable_file_is_a_parameter() {
	diff <(modinfo -F parm "$FIRSTFETCH_KO" | cut -d: -f1 | sort) \
		<(find $knobs -type f -perm -u+w -printf '%P\n' | sort)
}

mount_debug
insmod "$FIRSTFETCH_KO" || exit
trap 'rmmod firstfetch' EXIT
run_tests sysfs debugfs every_writable_file_is_a_parameter
