#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The firstfetch command, and perf, against the real module.

# shellcheck source=selftests/lib/controls.sh
source "$(dirname "$0")/controls.sh"

readonly instances=/sys/kernel/tracing/instances
readonly hostile=$'\e[2J\n" pid 1'

# Starts `firstfetch watch ARG...` with its output in $work/events, and waits until it traces.
start_watch() {
	# With job control, so that the job does not ignore SIGINT.
	set -m
	firstfetch watch --duration 60 "$@" >"$work/events" 2>"$work/notes" &
	set +m
	watcher=$!
	read -r <"$work/notes"
	contains "$REPLY" "watching"
}

no_instance_is_left() {
	! compgen -G "$instances/firstfetch-watch-*"
}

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
	# The checkout may be out of that user's reach.
	install -m 755 "$controls/firstfetch" "$work"
	local command=(setpriv --reuid 65534 --regid 65534 --clear-groups "$work/firstfetch")

	contains "$("${command[@]}" status)" "is protected"
	contains "$("${command[@]}" set mode=enforce)" "mode = enforce"
	fails_with "as root" "${command[@]}" set mode=off
	fails_with "as root" "${command[@]}" watch
	fails_with "as root" "${command[@]}" report
}

metrics_replace_what_mv_could() {
	install -m 755 "$controls/firstfetch" "$work"
	local command=(setpriv --reuid 65534 --regid 65534 --clear-groups "$work/firstfetch")
	local file=$work/drop/firstfetch.prom

	# That user can neither list the directory nor write to the file.
	mkdir -m 733 "$work/drop"
	install -m 600 /dev/null "$file"
	"${command[@]}" metrics --output "$file"
	contains "$(stat -c '%u %a' "$file") $(<"$file")" '^65534 644 .*firstfetch_loaded 1'

	chmod 640 "$file"
	firstfetch metrics --output "$file"
	contains "$(stat -c '%u:%g %a' "$file")" '^65534:65534 640$'

	# The sticky bit stops mv too.
	chown 0 "$file"
	chmod +t "$work/drop"
	fails_with "not permitted" "${command[@]}" metrics --output "$file"
	contains "$(ls -A "$work/drop")" '^firstfetch.prom$'

	mknod "$work/null" c 1 3
	fails_with "not a regular file" firstfetch metrics --output "$work/null"
	[[ -c $work/null ]]
}

watch_json() {
	start_watch --json --changed --count 1
	race_once "$hostile" >/dev/null
	wait "$watcher"
	jq -e --arg task "$hostile" '.task == $task and .syscall == "ioctl" and .changed and
		.length == 2 and .first.function == "ffx_dedupe_check" and
		.second.module == "firstfetch_fixture"' "$work/events" >/dev/null ||
		contains "$(<"$work/events")" 'that event'
	no_instance_is_left
}

watch_says_who() {
	local exe=$work/$'a first=b\n\\' group='/a b\x2d'

	cp "$controls/race_once" "$exe"
	mkdir "/sys/fs/cgroup$group"
	start_watch --json --changed --count 1
	(
		write "/sys/fs/cgroup$group/cgroup.procs" 0
		exec setpriv --ruid 1234 "$exe" >/dev/null
	)
	rmdir "/sys/fs/cgroup$group"
	wait "$watcher"
	jq -e --arg exe "$exe" --arg group "$group" \
		'.kind == "race" and .uid == 1234 and .exe == $exe and .cgroup == $group' \
		"$work/events" >/dev/null
}

watch_shows_refusals() {
	local mode

	start_watch --refused --count 2
	for mode in detect enforce; do
		write $knobs/mode $mode
		reread_payload
	done
	wait "$watcher"
	contains "$(head -n 1 "$work/events")" ' WOULD-REFUSE ioctl 8 bytes .* in ffx_.*pin_threshold'
	contains "$(tail -n 1 "$work/events")" ' REFUSED .* uid 0 cgroup "/" exe ".*/reread_payload"$'
}

watch_until_interrupted() {
	start_watch --changed
	race_once "$hostile" >/dev/null
	kill -INT "$watcher"
	wait "$watcher"
	contains "$(<"$work/events")" '^[0-9.]+ CHANGED ioctl 2 bytes [[:print:]]+"$'
	no_instance_is_left
}

# While the watcher is stopped, the events can only queue.
watch_prints_what_is_queued() {
	start_watch
	kill -STOP "$watcher"
	python3 -S -c 'if True:
		import _socket as s
		one = s.socket(s.AF_UNIX)
		for _ in range(500): one.getsockopt(s.SOL_SOCKET, s.SO_TYPE)'
	# As systemd does with SendSIGHUP=yes.
	kill -TERM "$watcher"
	kill -HUP "$watcher"
	kill -CONT "$watcher"
	wait "$watcher"
	contains "$(grep -c ' getsockopt .*python3' "$work/events")" '^500$'
	no_instance_is_left
}

watch_under_nohup() {
	trap '' HUP
	start_watch --changed --count 2
	kill -HUP "$watcher"
	for _ in 1 2; do
		sleep 0.5
		race_once >/dev/null
	done
	wait "$watcher"
	contains "$(grep -c CHANGED "$work/events")" '^2$'
}

# Each is pid 1, and sees nothing of the others.
watchers_in_pid_namespaces() {
	local n watchers=()

	for n in 1 2 3; do
		unshare --pid --fork --mount-proc firstfetch watch --changed --count 1 --duration 120 \
			>"$work/events$n" 2>"$work/notes$n" &
		watchers+=($!)
	done
	for n in 1 2 3; do
		until [[ -s $work/notes$n ]]; do sleep 0.1; done
	done
	race_once >/dev/null
	for n in 1 2 3; do
		wait "${watchers[n - 1]}" || { cat "$work/notes$n" && false; }
		contains "$(<"$work/events$n")" CHANGED
	done
	no_instance_is_left
}

# This shell plays a watcher that has made its instance and not opened it yet.
watchers_start_in_turn() {
	local turn

	exec {turn}<$instances
	flock "$turn"
	mkdir $instances/firstfetch-watch-1-new
	firstfetch watch --changed --duration 1 2>/dev/null {turn}<&- &
	until grep -q -- "-> FLOCK .* $! " /proc/locks; do kill -0 $!; done
	rmdir $instances/firstfetch-watch-1-new
	exec {turn}<&-
	wait $!
	no_instance_is_left
}

watch_into_a_closed_pipe() {
	(
		set -o pipefail
		# Each execve is a double fetch, so there is always more to print.
		firstfetch watch --duration 60 2>/dev/null | {
			until read -rt 0; do /bin/true; done
			exec <&-
			/bin/true
		}
	)
	no_instance_is_left
}

watch_ends_with_the_module() {
	start_watch --changed
	rmmod firstfetch
	insmod "$FIRSTFETCH_KO"
	wait "$watcher" && return 1
	no_instance_is_left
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
work=$(mktemp -d)
trap 'rmmod firstfetch; rm -r "$work"' EXIT
chmod 755 "$work"
mkfifo "$work/notes"

run_tests without_the_module status_shows_every_file the_module_has_the_commands_version \
	set_by_name the_module_takes_what_the_command_does without_root metrics_replace_what_mv_could \
	watch_json watch_says_who watch_shows_refusals watch_until_interrupted \
	watch_prints_what_is_queued watch_under_nohup watchers_in_pid_namespaces \
	watchers_start_in_turn watch_into_a_closed_pipe watch_ends_with_the_module \
	report_gives_source_lines profile perf_decodes_the_event
