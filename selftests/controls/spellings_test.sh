#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A module parameter, its file and the command take the same spellings, and refuse the same.

# shellcheck source=selftests/lib/controls.sh
source "$(dirname "$0")/controls.sh"

readonly nbsp=$'\xc2\xa0' bom=$'\xef\xbb\xbf' open=$'\xe2\x80\x9c' close=$'\xe2\x80\x9d'

# Usage: reads KNOB TEXT
reads() {
	local text

	read -r text <"$knobs/$1"
	[[ $text == "$2" ]] && return
	echo "$1 reads '$text', not '$2'"
	return 1
}

# insmod hands its arguments to the kernel as modprobe does an `options` line.
reload() {
	[[ ! -d $knobs ]] || rmmod firstfetch
	insmod "$FIRSTFETCH_KO" "$@"
}

# Usage: agree [KNOB=VALUE WHAT_THE_FILE_READS]...
agree() {
	local -A expected
	local settings=() setting name

	while (($#)); do
		settings+=("$1")
		expected[${1%%=*}]=$2
		shift 2
	done
	all_read_so() {
		for name in "${!expected[@]}"; do
			reads "$name" "${expected[$name]}"
		done
	}

	reload "${settings[@]}"
	all_read_so

	restore "${!expected[@]}"
	firstfetch set "${settings[@]}" >/dev/null
	all_read_so

	restore "${!expected[@]}"
	for setting in "${settings[@]}"; do
		write "$knobs/${setting%%=*}" "${setting#*=}"
	done
	all_read_so
}

# Writes back what these files showed after a plain load.
restore() {
	local name

	for name; do
		write "$knobs/$name" "${defaults[$name]}"
	done
}

booleans_and_units() {
	agree tracers=1 'off [on]' profile=Y 'off [on]' zero_copy=off 0 lock=N 0 mode=no \
		'[off] detect enforce' max_bytes=128MB 134217728 pin_limit=64kB 65536 \
		pin_threshold=2MiB 2097152 buffer_size=0x2000 8192 tree_threshold=1K 1024
	reload report=all report=0
	reads report '[off] changed all'
}

names_and_lists() {
	agree exempt_syscalls=write,all:IOCTL,SYS_read, "$read_write_ioctl" \
		'suppress="a / b, c.cold / D"' a/b,c.cold/D
	agree "exempt_syscalls=[\"write\",\"$compat:open\"]" "$nr_write,$compat:5" 'suppress=(none)' ''
}

quotes_commas_and_invisible_characters() {
	agree "mode='detect'" 'off [detect] enforce' report=changed, 'off [changed] all' \
		'profile="true",' 'off [on]' "tracers=${open}on$close" 'off [on]' \
		"max_bytes=${bom}32M" 33554432 "pin_limit=8K$nbsp" 8192 $'zero_copy=False\r' 0 \
		'pin_threshold="16 KiB"' 16384
}

a_name_alone_means_on() {
	reload profile zero_copy=0 zero_copy
	reads profile 'off [on]'
	reads zero_copy 1
	firstfetch set tracers >/dev/null
	reads tracers 'off [on]'
}

the_last_parameter_overrides_a_bad_one() {
	reload mode=bogus mode=detect
	reads mode 'off [detect] enforce'
}

a_parameter_can_be_as_long_as_a_write() {
	local list

	list=$(seq -s, 0 1023)
	agree "exempt_syscalls=$list" "$list"
	fails_with "Invalid argument" write $knobs/exempt_syscalls "$list$(printf '%200s' 1)"
}

# The command has tables of its own. They also name calls that came after Linux 6.12: 336, and
# those from 463.
both_know_the_same_system_calls() {
	local abi range numbers printed

	reload mode=off
	for abi in "${prefixes[@]}"; do
		# In pieces whose names fit in one write.
		for range in 0-230 231-335 337-462 512-547; do
			numbers=$(seq -s, -f "$abi%g" "${range%-*}" "${range#*-}")
			printed=$(firstfetch set "exempt_syscalls=$numbers")
			restore exempt_syscalls
			write $knobs/exempt_syscalls "${printed#* = }"
			reads exempt_syscalls "$numbers"
		done
	done
}

# Usage: refused KNOB=VALUE REGEX
refused() {
	local name=${1%%=*} value=${1#*=}

	fails_with "Invalid argument" write "$knobs/$name" "$value"
	contains "$(dmesg --read-clear)" "invalid value \"$value\" for $name: $2"
	fails_with "\"$1\": $2" firstfetch set "$1"
	reads "$name" "${defaults[$name]}"
	bad+=("$1")
	messages+=("invalid value \"$value\" for $name: $2")
}

an_error_shows_the_value_and_what_was_expected() {
	local bad=() messages=() message log

	reload
	refused mode=on 'expected off.detect.enforce'
	refused lock=2 'expected on or off'
	refused max_bytes=1.5G 'expected a whole number .* 256K to 4G'
	refused buffer_size=3K 'expected a power of two, 1K to 64K'
	refused "exempt_syscalls=read,$compat:wrte" \
		"unknown system call \"$compat:wrte\": expected a name"
	refused suppress=a/b,c 'bad pair "c": expected two function names'

	fails_with Invalid reload "${bad[@]}" report
	[[ ! -d $knobs ]]
	log=$(dmesg --read-clear)
	for message in "${messages[@]}" 'for report: expected off.changed.all'; do
		contains "$log" "$message"
	done

	# The loader splits this at the space, and half a list must not take effect.
	fails_with Invalid reload "exempt_syscalls='read write'"
	contains "$(dmesg --read-clear)" 'needs double quotes'
}

an_error_stays_one_line_of_text() {
	reload
	dmesg --clear
	# In one write, which echo would split at the line feed.
	printf 'x\nBUG: Oops \e[2J"%2000s' x |
		fails_with "Invalid argument" dd of=$knobs/mode bs=4096 iflag=fullblock
	contains "$(dmesg --notime | grep -F 'invalid value')" \
		'^firstfetch: invalid value "x\\x0a\\x42UG\\x3a \\x4fops \\x1b\[2J\\x22 *"\.\.\. for mode: exp'
}

trap '[[ ! -d $knobs ]] || rmmod firstfetch' EXIT
reload || exit
declare -A defaults
for file in "$knobs"/*; do
	[[ ! -f $file ]] || defaults[${file##*/}]=$(<"$file")
done

run_tests booleans_and_units names_and_lists quotes_commas_and_invisible_characters \
	a_name_alone_means_on the_last_parameter_overrides_a_bad_one \
	a_parameter_can_be_as_long_as_a_write both_know_the_same_system_calls \
	an_error_shows_the_value_and_what_was_expected an_error_stays_one_line_of_text
