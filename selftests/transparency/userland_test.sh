#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Ordinary programs give the right answers under the module, and the kernel stays quiet.

here=$(dirname "$(readlink -f "$0")")
# shellcheck source=/dev/null
source "$here/../kselftest/ktap_helpers.sh"

readonly stats=/sys/kernel/firstfetch/stats
readonly mark="userland_test: no warning may follow"

same() {
	[ "$1" = "$2" ] && return
	echo "expected '$1', got '$2'"
	return 1
}

shell() {
	same 500500 "$(seq 1000 | sort -r | sh -c 'n=0; while read i; do n=$((n + i)); done; echo $n')"
}

compiler() {
	cat >answer.c <<-'END'
		int printf(const char *, ...);
		int main(int argc, char **argv) { printf("%s %d\n", argv[1], 6 * 7); }
	END
	gcc -o answer answer.c
	same "answer 42" "$(./answer answer)"
}

python() {
	same "True 1048576" "$(python3 -I -S - <<-'END'
		import _socket, _thread, os
		data = os.urandom(1 << 20)
		ours, theirs = _socket.socketpair()
		_thread.start_new_thread(theirs.sendall, (data,))
		received = ours.recv(len(data), _socket.MSG_WAITALL)
		print(received == data, len(received))
	END
	)"
}

repository() {
	git init --quiet --template= --initial-branch=main .
	seq 20000 >numbers
	git add numbers
	git -c user.name=test -c user.email=test@localhost -c maintenance.auto=false \
		commit --quiet -m Count
	git fsck --strict
	git cat-file blob HEAD:numbers | cmp - numbers
}

archive() {
	mkdir from to
	head -c 300000 /dev/urandom >from/noise
	ln -s noise from/link
	tar -C from -cz . | tar -C to -xz
	diff -r --no-dereference from to
}

mutexes() {
	same "64-bit: 80000" "$("$here/contend")"
}

mutexes_in_a_32_bit_program() {
	same "32-bit: 80000" "$("$here/contend_32")"
}

all_of_that_was_protected() {
	[ "$(<$stats/fetches)" -gt 1000 ]
	same 0 "$(<$stats/refused)"
}

kernel_log_is_clean() {
	same "$mark" "$(dmesg --notime --level=emerg,alert,crit,err,warn | tail -n 1)"
}

tests=(shell compiler python repository archive mutexes mutexes_in_a_32_bit_program
	all_of_that_was_protected kernel_log_is_clean)

ktap_print_header
ktap_set_plan ${#tests[@]}

work=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$work"; rmmod firstfetch' EXIT
[ ! -d $stats ] || rmmod firstfetch
insmod "$FIRSTFETCH_KO" || ktap_exit_fail_msg "cannot load the module"
echo "<4>$mark" >/dev/kmsg

for name in "${tests[@]}"; do
	(
		set -eo pipefail
		mkdir "$work/$name"
		cd "$work/$name"
		"$name"
	) 2>&1 | sed 's/^/# /'
	ktap_test_result "$name" [ "${PIPESTATUS[0]}" -eq 0 ]
done
ktap_finished
