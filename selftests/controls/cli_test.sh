#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The firstfetch command, and perf, against the real module.

# shellcheck source=selftests/lib/controls.sh
source "$(dirname "$0")/controls.sh"

without_the_module() {
	fails_with "NOT protected: .*modprobe firstfetch' as root\.$" firstfetch status
	insmod "$FIRSTFETCH_KO"
}

status_shows_every_file() {
	contains "$(firstfetch status --check)" "^This machine is protected"
	diff <(firstfetch status --json |
		jq -r '"version", (.knobs | keys[]), "stats/" + (.stats | keys[])' | sort) \
		<(find $knobs -type f -printf '%P\n' | sort)
}

the_module_has_the_commands_version() {
	[[ $(firstfetch --version) == "firstfetch $(<$knobs/version)" ]]
	cmp $knobs/version /sys/module/firstfetch/version
}

set_by_name() {
	firstfetch set exempt_syscalls=all:ioctl buffer_size=8KiB >/dev/null
	contains "$(<$knobs/exempt_syscalls)" "^$every_ioctl\$"
	contains "$(race_once)" changed
	firstfetch set exempt_syscalls= >/dev/null
	contains "$(race_once)" same

	fails_with "power of two" firstfetch set mode=off buffer_size=3K
	contains "$(<$knobs/mode)" '\[enforce\]'
}

the_module_takes_what_the_command_does() {
	firstfetch set tree_threshold=4096 buffer_size=64K pin_threshold=1G pin_limit=1G \
		max_bytes=4G zero_copy=off tracers=1 'suppress=a.cold / b' >/dev/null
	firstfetch set tree_threshold=0 buffer_size=1K pin_threshold=1 pin_limit=0 \
		max_bytes=256K >/dev/null
	rmmod firstfetch
	insmod "$FIRSTFETCH_KO"
}

without_root() {
	contains "$(as_nobody status)" "is protected"
	contains "$(as_nobody set mode=enforce)" "mode = enforce"
	fails_with "as root" as_nobody set mode=off
	fails_with "as root" as_nobody watch
	fails_with "as root" as_nobody report
}

metrics_replace_what_mv_could() {
	local file=$work/drop/firstfetch.prom

	# That user can neither list the directory nor write to the file.
	mkdir -m 733 "$work/drop"
	install -m 600 /dev/null "$file"
	as_nobody metrics --output "$file"
	contains "$(stat -c '%u %a' "$file") $(<"$file")" '^65534 644 .*firstfetch_loaded 1'

	chmod 640 "$file"
	firstfetch metrics --output "$file"
	contains "$(stat -c '%u:%g %a' "$file")" '^65534:65534 640$'

	# The sticky bit stops mv too.
	chown 0 "$file"
	chmod +t "$work/drop"
	fails_with "not permitted" as_nobody metrics --output "$file"
	contains "$(ls -A "$work/drop")" '^firstfetch.prom$'

	mknod "$work/null" c 1 3
	fails_with "not a regular file" firstfetch metrics --output "$work/null"
	[[ -c $work/null ]]
}

each_metric_has_its_own_help() {
	local help

	help=$(firstfetch metrics | sed -n 's/^# HELP [^ ]* //p')
	contains "$help" 'found user memory changed'
	contains "$(sed -n '/later module/p' <<<"$help")$(sort <<<"$help" | uniq -d)" '^$'
}

apply_gives_the_stored_settings() {
	echo 'options firstfetch exempt_syscalls=ioctl max_bytes=1M' >"$work/conf"
	firstfetch set mode=detect >/dev/null
	firstfetch apply "$work/conf" >/dev/null
	contains "$(cat $knobs/{mode,max_bytes})" $'\\[enforce\\]\n1048576$'
	contains "$(race_once)" changed
	contains "$(firstfetch apply "$work/conf")" 'in effect already'
	firstfetch apply /dev/null >/dev/null
	contains "$(race_once)" same
}

# The notes must agree with what the module does.
exempting_gets_notes() {
	local slice=/sys/fs/cgroup/work.slice

	mkdir -p $slice/legacy.service
	contains "$(firstfetch set exempt_cgroups=legacy.service 2>&1)" \
		'^exempt_cgroups = /work.slice/legacy.service$'
	contains "$(in_cgroup $slice/legacy.service race_once)" changed

	chown 65534 $slice/cgroup.procs
	firstfetch set exempt_cgroups-=legacy.service >/dev/null
	contains "$(firstfetch set exempt_cgroups+=legacy.service 2>&1)" 'no effect.* in /work.slice'
	contains "$(in_cgroup $slice/legacy.service race_once)" same

	rmdir $slice/legacy.service $slice
	contains "$(firstfetch set exempt_cgroups=/work.slice 2>&1)" 'does not exist'
	firstfetch set exempt_cgroups= >/dev/null
}

report_gives_source_lines() {
	firstfetch set mode=detect >/dev/null
	race_once >/dev/null
	local lines

	lines=$(firstfetch report --changed --json --module "$FIRSTFETCH_FIXTURE_KO" |
		jq -r '.pairs[] | select(.first.function == "ffx_dedupe_check") |
			(.first, .second).source | "\(.line)p", .file' | xargs -n 2 sed -n)
	contains "$lines" 'get_user\(count, .*copy_from_user\(&dedupe, '
}

profile() {
	fails_with "profile=on" firstfetch profile
	firstfetch set profile=on >/dev/null
	race_once >/dev/null
	contains "$(firstfetch profile ioctl)" 'ioctl +[1-9].*Ranges per call.*#'
}

perf_decodes_the_event() {
	perf record --quiet --no-buildid --no-bpf-event --synth=no -o "$work/perf.data" \
		-e firstfetch:double_fetch --filter 'changed == 1' race_once >/dev/null
	contains "$(perf script -i "$work/perf.data" -F trace)" \
		"syscall=$native:$nr_ioctl addr=0x[0-9a-f]+ len=2 changed=1 first="
}

mount_debug
make_work

run_tests without_the_module status_shows_every_file the_module_has_the_commands_version \
	set_by_name the_module_takes_what_the_command_does without_root metrics_replace_what_mv_could \
	each_metric_has_its_own_help apply_gives_the_stored_settings exempting_gets_notes \
	report_gives_source_lines profile perf_decodes_the_event
