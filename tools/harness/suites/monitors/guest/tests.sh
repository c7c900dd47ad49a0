# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # cli.py and guest.sh set the rest
#
# The tests of `make test-monitors`. Their programs are in $programs, and the project's in $build.

# shellcheck source=watch.sh
. "$here/watch.sh"
# shellcheck source=supervised.sh
. "$here/supervised.sh"

readonly RUNS=100

# Something that only a whole and right output has.
declare -A expected=(
	[falco]='^exit pwrite res=0000100000000000 data=6162656a.{152}$'
	[falco_long]='^exit pwrite res=0000100000000000 data=6162656a.{20000}'
	[opensnoop]='-1 2 /dev/shm/watched'
	[execsnoop]='BBBB.* OOOO'
	[bpftrace]='N{999} O{999}'
	[strace]='revents=POLLIN'
	[auditd]='^EXECVE.* a15.*="O{999}"'
)

same_output() {
	local setting counter

	module off
	"watch_$1" >without
	grep -qE -e "${expected[$1]}" without || { cut -c-200 without; false; }
	for setting in tracers=off tracers=on; do
		module $setting
		"watch_$1" >with
		diff without with | cut -c-200
		for counter in changed refused monitor_failures; do
			[[ $(<"$stats/$counter") == 0 ]] || { grep -H . "$stats/$counter"; false; }
		done
	done
	echo "$(wc -l <with) lines, the same with tracers off and on"
}

true_in_a_race() {
	local setting plain flipped wrong

	for setting in off tracers=on; do
		module $setting
		"race_$1" >counts
		read -r plain flipped wrong <counts
		echo "$setting: saw one path $plain times, the other $flipped, and was wrong $wrong"
		((plain > 0 && flipped > 0))
		if [[ $setting == off ]]; then ((wrong > 0)); else ((wrong == 0)); fi
	done
}

test_kfunc() {
	local setting plain flipped wrong unbound

	for setting in off tracers=off 'tracers=on mode=detect' tracers=on; do
		# shellcheck disable=SC2086 # several knobs
		module $setting
		./policy policy.bpf.o ./workload race "$RACES" >counts
		read -r plain flipped wrong unbound <counts
		echo "$setting: $((plain + flipped)) reads bound, $unbound not, and $wrong wrong"
		if [[ $setting == tracers=on ]]; then
			((plain > 0 && flipped > 0 && plain + flipped == RACES && wrong == 0))
		else
			((unbound == RACES))
		fi
	done
}

always_right() {
	module mode=enforce
	for ((run = 0; run < RUNS; run++)); do
		"under_$1" &>said
		[[ $(<said) == right ]] || { cat said; false; }
	done
	echo "$RUNS runs"
}

run_test() {
	case $1 in
	kfunc) test_kfunc ;;
	ktls) "$build/selftests/inspect_pinned_ktls" -v ktls ;;
	race_*) true_in_a_race "${1#race_}" ;;
	supervised_*) always_right "${1#supervised_}" ;;
	*) same_output "$1" ;;
	esac
}

# shellcheck disable=SC2034 # guest.sh reads it
tests=(
	falco falco_long opensnoop execsnoop bpftrace strace auditd
	race_falco race_opensnoop race_bpftrace kfunc ktls
	supervised_shell supervised_make supervised_python
)

mkdir /run/monitors && cd /run/monitors || exit
cp "$programs"/{workload,falco_events,policy,policy.bpf.o} "$build/supervise" .
ln -s "$programs/falco" .
mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug
mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing
