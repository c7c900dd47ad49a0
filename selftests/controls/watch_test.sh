#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# `firstfetch watch`, against the real module.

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
	exec {notes}<"$work/notes"
	read -ru "$notes"
	contains "$REPLY" "watching"
}

# Stops it, and gives its last notes in $REPLY.
stop_watch() {
	kill -INT "$watcher"
	wait "$watcher"
	REPLY=$(cat <&"$notes")
}

# The tasks of the events that it has printed as JSON.
tasks() {
	jq -r .task "$work/events" | xargs
}

no_instance_is_left() {
	! compgen -G "$instances/firstfetch-watch-*"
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
	in_cgroup "/sys/fs/cgroup$group" setpriv --ruid 1234 "$exe" >/dev/null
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

watch_leaves_out_benign_pairs() {
	start_watch
	/bin/true with arguments
	race_once >/dev/null
	stop_watch
	contains "$REPLY" 'left out: [1-9][0-9]*; --all'
	contains "$(sed /ffx_/d "$work/events")" '^$'
	contains "$(<"$work/events")" CHANGED

	start_watch --all
	/bin/true
	stop_watch
	contains "$(<"$work/events")" ' same +execve '
}

watch_one_user() {
	start_watch --json --changed --uid 1234 --uid daemon
	race_once root >/dev/null
	setpriv --ruid 1234 race_once number >/dev/null
	setpriv --ruid 12345 race_once other >/dev/null
	setpriv --ruid daemon race_once name >/dev/null
	stop_watch
	contains "$(tasks)" '^number name$'
}

watch_one_cgroup() {
	local slice=/sys/fs/cgroup/work.slice

	mkdir -p $slice/a.service/inner $slice/a.service2
	start_watch --json --changed --cgroup a.service --uid 0
	in_cgroup $slice race_once above >/dev/null
	in_cgroup $slice/a.service race_once within >/dev/null
	in_cgroup $slice/a.service setpriv --ruid 1234 race_once user >/dev/null
	in_cgroup $slice/a.service/inner race_once below >/dev/null
	in_cgroup $slice/a.service2 race_once beside >/dev/null
	stop_watch
	rmdir $slice/a.service/inner $slice/a.service $slice/a.service2 $slice
	contains "$(tasks)" '^within below$'
}

# The process has a second thread before the watcher starts, and that thread starts the racer.
watch_one_process() {
	local pid

	mkfifo "$work/ready" "$work/go"
	python3 -S -c 'if True:
		import os, sys, threading
		def race():
			open(sys.argv[1] + "/ready", "w").close()
			open(sys.argv[1] + "/go").close()
			os.system("race_once child")
		thread = threading.Thread(target=race)
		thread.start()
		thread.join()' "$work" >/dev/null &
	pid=$!
	: <"$work/ready"
	start_watch --json --changed --pid $pid
	race_once stranger >/dev/null
	: >"$work/go"
	wait $pid
	race_once later >/dev/null
	stop_watch
	contains "$(tasks)" '^child$'

	fails_with "no process $pid" firstfetch watch --pid $pid
	fails_with "pids of this namespace" unshare --pid --fork --mount-proc firstfetch watch --pid 1
	no_instance_is_left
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
	start_watch --all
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
		firstfetch watch --all --duration 60 2>/dev/null | {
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

mount_debug
make_work
mkfifo "$work/notes"
insmod "$FIRSTFETCH_KO"

run_tests watch_json watch_says_who watch_shows_refusals watch_leaves_out_benign_pairs \
	watch_one_user watch_one_cgroup watch_one_process watch_until_interrupted \
	watch_prints_what_is_queued watch_under_nohup watchers_in_pid_namespaces \
	watchers_start_in_turn watch_into_a_closed_pipe watch_ends_with_the_module
