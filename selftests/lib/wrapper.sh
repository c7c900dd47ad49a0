# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2016 # the wrapped shells expand their own variables
#
# For tests of a program that runs a command and stands in for it. WRAPPER is that program with
# its options. The tests write to the current directory.

# shellcheck source=selftests/lib/expect.sh
. ./expect.sh

readonly JOB=(timeout --foreground 120 python3 "$PWD/job.py")
readonly NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups)

# Usage: signalled SIGNAL COMMAND...; the command makes the file `ready` when it is.
signalled() {
	local pid target

	rm -f ready
	env --default-signal "${@:2}" &
	pid=$! target=$!
	await test -e ready
	[[ $2 != unshare ]] || read -r target <"/proc/$pid/task/$pid/children"
	kill "-$1" "$target"
	wait "$pid"
}

# Usage: inherits OPTIONS WRAPPER...; a command starts with the signals that these options of env set.
# shellcheck disable=SC2086 # several options
inherits() {
	local show=(grep '^Sig[BI]' /proc/self/status)

	[[ $(env $1 "${show[@]}") == "$(env $1 "${@:2}" "${show[@]}")" ]]
}

# Usage: expect_job_control WRAPPER...
expect_job_control() {
	expect "the terminal stops the job" 0 "SIGTSTP 5" "${JOB[@]}" SIGTSTP group "$@"
	expect "a stop reaches the command" 0 "SIGTTIN 5" "${JOB[@]}" SIGTTIN wrapper "$@"
	expect "the job stops and continues as the command does" 0 "SIGSTOP 5" \
		"${JOB[@]}" SIGSTOP command "$@"
	expect "a child can continue a command that has stopped" 6 "" "$@" sh -c '
		(until grep -q "^State:.[Tt] (.*stop" /proc/$$/status; do :; done
			while kill -CONT $$ 2>&-; do sleep 0.1; done) &
		kill -STOP $$; exit 6'
}

# Usage: expect_adoption CALL WRAPPER...; CALL is a command that prints "ok", and whose arguments
# the wrapper must fetch. Under Yama, an ordinary user may do that only for a descendant.
expect_adoption() {
	local scope=/proc/sys/kernel/yama/ptrace_scope before

	read -r before <$scope || ktap_exit_fail_msg "the kernel has no Yama"
	echo 1 >$scope
	expect "an orphan is adopted, and served under Yama" 0 "${2##*/}?ok" "${NOBODY[@]}" "${@:2}" sh -c '
		sh -c "while kill -0 $$ 2>&-; do sleep 0.1; done
			cat /proc/\$(cut -d\" \" -f4 /proc/\$\$/stat)/comm; $0" &' "$1"
	echo "$before" >$scope
}
