#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# lockstep stops flawed programs before their output leaves, and lets correct ones run.
# shellcheck disable=SC2016 # the monitored shells expand their own variables

cd "$(dirname "$0")" || exit
# shellcheck source=selftests/lockstep/variants.sh
. ./variants.sh

readonly CASES=24

# Usage: alone CASE; prints what a flawed program does without the monitor.
alone() {
	./flawed "$1" | tr -cd '[:print:]'
	return "${PIPESTATUS[0]}"
}

# Usage: overwritten [MONITOR...]; prints how many changed bytes a write sends. The write fills a
# pipe, so it has been compared when its first byte arrives, and has yet to copy its last.
overwritten() {
	head -c 256K /dev/zero >mapped
	"$@" ./sound send_mapped mapped | {
		dd bs=1 count=1 status=none >/dev/null
		printf changed | dd of=mapped bs=1K seek=200 conv=notrunc status=none
		tr -d '\0' | wc -c
	}
}

json() {
	"$@" 2>&1 | python3 -c '
import json, sys
for report in map(json.loads, sys.stdin):
    print(*(report.get(key) for key in ("event", "call", "difference", "argument", "offset", "cause")),
          *(place["frames"][0]["function"] for place in report["places"]))'
}

# Usage: settings WRAPPER...; prints how many variants of a command have what the wrappers set.
settings() {
	local pid

	rm -f ready gate && mkfifo gate
	./lockstep --variants 3 "$@" sh -c 'exec 3<>gate; : >ready; read -r _ <&3' &
	await test -e ready
	for pid in $(pgrep --parent "$(pgrep --parent $!)"); do
		awk '/^Umask|^Cpus_allowed:/ { printf "%s ", $2 } /^Max (file size|core)/ { printf "%s ", $(NF - 2) }' \
			"/proc/$pid/"{status,limits}
		ps -o ni= "$pid"
	done | uniq -c | xargs
	echo >gate
	wait $!
}

ktap_print_header
expect "refuses without the module" 125 "*module is not loaded*" quietly ./lockstep echo ran
insmod "$FIRSTFETCH_KO" mode=detect || ktap_exit_fail_msg "cannot load the module"
expect "refuses in detect" 125 "*not in enforce mode*" quietly ./lockstep echo ran
echo enforce >/sys/kernel/firstfetch/mode

for leak in {stack,heap,code,library}_address in_child {past,freed,reused}_block; do
	[[ $leak == *_block ]] && leaked="*secr*" cause="heap block" || leaked="at 0x*" cause="address of its own"
	expect "$leak: leaks alone" 0 "${leaked}finished" alone "$leak"
	expect "$leak: is stopped" 123 "*diverged at write: argument 2 differs in variant 1*$cause*" \
		quietly ./lockstep ./flawed "$leak"
done
expect "a leak is stopped under information-disclosure" 123 "*diverged at write*" \
	quietly ./lockstep --variants 3 --policy information-disclosure ./flawed past_block
expect "under code-execution it is seen, perhaps too late" 123 "*diverged at write*" \
	./lockstep --policy code-execution ./flawed heap_address
expect "an exec waits under code-execution" 123 "*diverged at execve: argument 2*" \
	quietly ./lockstep --policy code-execution ./flawed in_exec
expect "a leak in a name" 123 "*diverged at openat: argument 2*" \
	quietly ./lockstep --policy information-disclosure ./flawed in_name
expect "it made no file" 0 "" find . -name 'leak-*'
expect "a new file's name leaks alone" 0 leakedfinished alone in_new_name
expect "it is scrubbed under any policy" 0 "scrubbed?finished" \
	./lockstep --variants 3 --policy code-execution ./flawed in_new_name
expect "a leak in a message, as JSON" 0 "divergence sendmsg argument 2 [4-9] address sendmsg sendmsg" \
	json ./lockstep --json ./flawed in_message
expect "a leak in a signal" 123 "*diverged at rt_sigqueueinfo: argument 3*" \
	quietly ./lockstep ./flawed in_signal
expect "a seed of its own is named as the cause" 123 "*likely cause: *seeded*" \
	quietly ./lockstep ./flawed own_seed
expect "each variant's place is shown" 123 \
	"*variant 0 was in libc.so.6:*write < flawed:past_block <*variant 1 was in libc.so.6:*write < flawed:past_block <*" \
	quietly ./lockstep ./flawed past_block
expect "another call" 123 "*at getppid: variant 1 came to getpid instead*" \
	quietly ./lockstep ./flawed other_call
expect "a follower crashes" 123 "*variant 1 came to SIGSEGV instead*variant 1 was in flawed:follower_crashes*" \
	quietly ./lockstep ./flawed follower_crashes
expect "a follower spins" 123 "*variant 1 did not get there in time*variant 1 was in*flawed:follower_spins*" \
	quietly ./lockstep --timeout 1 ./flawed follower_spins

for policy in comprehensive code-execution; do
	expect "$policy: the leader can go on alone" 3 "*diverged at write*goes on alone*" \
		./lockstep --variants 3 --policy $policy --on-divergence=continue \
		sh -c './flawed then_anything >printed; exit 3'
	expect "$policy: and does all its work" 0 "at 0x*at 0x*1?finished" cat printed
done

expect "a changed buffer goes out changed without it" 0 7 overwritten
expect "a changed buffer goes out as it was compared" 0 0 overwritten ./lockstep

while read -r name reason; do
	expect "$name: runs alone" 0 finished alone "$name"
	expect "$name: is refused" 124 "*was stopped at $reason" quietly ./lockstep ./flawed "$name"
done <<-END
	thread clone: threads*
	unknown_call kcmp: *
	call_of_32_bits system call 20: *32-bit*
	shared_later mprotect: writable shared*
	huge_write write: *8 MiB*
END
expect "says what a fixed, static program lacks" 0 "*no sparse heap*cannot be made disjoint*at 0x*" \
	./lockstep ./flawed_fixed code_address
cp flawed $'two\nlines\e[2J'
expect "a program's name stays text" 124 'lockstep: "*/two?nlines?u{1b}?2J" (pid *' \
	./lockstep ./two* thread

expect "correct programs, alone" 0 "$CASES right" ./sound
expect "correct programs, without privilege" 0 "$CASES right" "${NOBODY[@]}" ./lockstep ./sound
expect "correct programs, with the leader ahead" 0 "$CASES right" \
	./lockstep --variants 3 --policy code-execution ./sound
expect "every variant gets a process's settings" 0 "3 0077 1 5120 0 7" settings \
	nice -n 7 taskset 1 sh -c 'umask 77; ulimit -c 0; ulimit -f 10; exec "$@"' -
expect "bash's random numbers" 0 "+([0-9]) +([0-9])" ./lockstep bash -c 'echo $RANDOM $(echo $RANDOM)'
expect "mktemp" 0 "a*b*" ./lockstep --variants 3 sh -c 'mktemp aXXX; mktemp -d bXXXXXXXXXX'
seq 3000 >numbers
expect "a pipeline" 0 "" same "" sh -c 'sort -r numbers | gzip | sha256sum'
expect "the environment is the command's own" 0 "" same "" env -i A=1 LD_PRELOAD= env

expect "exits as the command did" 42 "" ./lockstep sh -c 'exit 42'
expect "dies as the command did" 0 -15 python3 -c '
import subprocess
print(subprocess.call(["./lockstep", "sh", "-c", "kill $$"]))'
expect "a missing command" 127 '*cannot run "nowhere": No such file*' ./lockstep nowhere
expect "a bad option" 125 "*--variants*" ./lockstep --variants 1 true
expect "TERM reaches the command" 7 cleaned signalled TERM ./lockstep \
	sh -c 'trap "echo cleaned; exit 7" TERM; : >ready; while :; do sleep 0.1; done'
expect "signal state is inherited" 0 "" inherits "--ignore-signal=HUP,PIPE,CHLD --block-signal=USR1" ./lockstep
expect_job_control ./lockstep
echo ok >okay
expect_adoption "cat okay" ./lockstep
expect "no variant is left" 1 "" pgrep -x 'flawed|sound'

ktap_set_plan "$tests"
ktap_finished
