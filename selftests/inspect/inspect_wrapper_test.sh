#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The example supervisor as a wrapper: signals, orphans, the freezer and other supervisors.
# shellcheck disable=SC2016 # the supervised shells expand their own variables

cd "$(dirname "$0")" || exit
# shellcheck source=selftests/inspect/supervised.sh
. ./supervised.sh

open=(./supervise -a 'open *' -a 'exec *')
first=(unshare --pid --fork --kill-child --mount-proc)

# Freezes a supervisor and its busy command, which mostly catches one waiting for the other.
pauses() {
	local group=$work/cgroup/pause pid complete=0

	mkdir cgroup && mount -t cgroup2 none cgroup && mkdir "$group" || return
	(
		echo 0 >"$group/cgroup.procs"
		exec ./supervise -a "open $work/allowed" ./try forever "$work/allowed"
	) &
	pid=$!
	await pgrep --exact try >/dev/null
	for _ in {1..20}; do
		echo 1 >"$group/cgroup.freeze"
		await grep -q 'frozen 1' "$group/cgroup.events" || break
		complete=$((complete + 1))
		echo 0 >"$group/cgroup.freeze"
		sleep 0.02
	done
	echo 0 >"$group/cgroup.freeze"
	kill "$pid"
	wait "$pid"
	echo "$complete pauses, status $?"
	rmdir "$group" && umount cgroup
}

ktap_print_header
insmod "$FIRSTFETCH_KO" || ktap_exit_fail_msg "cannot load the module"

for signal in TERM HUP INT USR1 RTMIN+3; do
	expect "$signal reaches the command" 7 cleaned signalled $signal "${open[@]}" \
		bash -c 'trap "echo cleaned; exit 7" $0; : >ready; while :; do sleep 0.1; done' $signal
done
expect "TERM reaches it from pid 1" 7 cleaned signalled TERM "${first[@]}" "${open[@]}" \
	bash -c 'trap "echo cleaned; exit 7" TERM; : >ready; while :; do sleep 0.1; done'
expect "TERM ends the wait for orphans" 3 "" signalled TERM "${first[@]}" "${open[@]}" \
	bash -c '(while kill -0 $$ 2>&-; do sleep 0.1; done; : >ready; exec sleep 600) & exit 3'
expect "pid 1 reaps orphans" 0 "" timeout -s KILL 120 "${first[@]}" "${open[@]}" bash -c '
	for pid in $(for _ in {1..10}; do (true & echo $!); done); do
		while [ -e /proc/$pid ]; do sleep 0.1; done
	done'

expect "SIGCHLD is ignored" 42 "" env --ignore-signal=CHLD "${open[@]}" sh -c 'exit 42'
expect "every signal is blocked" 42 "" env --block-signal "${open[@]}" sh -c 'exit 42'
expect "default signals are inherited" 0 "" inherits --default-signal "${open[@]}"
expect "other signals are inherited" 0 "" \
	inherits "--ignore-signal=HUP,PIPE,CHLD --block-signal=USR1,TERM" "${open[@]}"

expect_job_control "${open[@]}"
expect_adoption "./try connect 7001" "${open[@]}" -a 'connect 127.0.0.1:7001'

expect "pipelines" 0 30 ./supervise -a 'open *' -a 'exec /bin/cat' dash -c '
	n=0; while [ $n -lt 30 ]; do n=$((n + $(echo 1 | /bin/cat | /bin/cat))); done; echo $n'
expect "a signal fails no allowed call" 0 ok \
	./supervise -a "open $work/allowed" ./try signalled "$work/allowed"
expect "its cgroup can be frozen" 0 "20 pauses, status 143" pauses

expect "under itself" 125 "*under another supervisor*" "${open[@]}" ./supervise ./try nothing
expect "under another listener" 125 "*already has a seccomp supervisor*" \
	./try listening ./supervise

ktap_set_plan "$tests"
ktap_finished
