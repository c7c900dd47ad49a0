#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The example supervisor: its rules, the ways round them, its errors and its exit status.

cd "$(dirname "$0")" || exit
here=$PWD
# shellcheck source=selftests/inspect/supervised.sh
. ./supervised.sh

rules=(
	-a "open $work/allowed"
	-a "exec $work/try"
	-a "connect 127.0.0.1:7001 $work/socket @firstfetch"
	-a "clone NEWUTS"
)

# try RESULT CALL [ARGUMENT]: the result of a call under the rules.
try() {
	local name="${*:2}"
	expect "${name//$work\//}: $1" 0 "$1" ./supervise -q "${rules[@]}" ./try "${@:2}"
}

NEWUTS=0x04000000 NEWIPC=0x08000000
if [[ $HOSTTYPE == x86_64 ]]; then
	opens=(open creat openat) abis=(i386 x32) open_by_handle_at=304 ptrace=101 chroot=161
else
	opens=(openat) abis=() open_by_handle_at=265 ptrace=117 chroot=51
fi
ktap_print_header

expect "no module" 125 "*module is not loaded*" ./supervise ./try nothing
insmod "$FIRSTFETCH_KO" || ktap_exit_fail_msg "cannot load the module"

for call in "${opens[@]}"; do
	try ok "$call" "$work/allowed"
	try EACCES "$call" "$work/forbidden"
done
try EACCES openat allowed
try EACCES openat "$work/./allowed"
try EFAULT openat_null
for call in execve execveat; do
	try ok "$call" "$work/try"
	try EACCES "$call" "$work/other"
done
expect "exec by descriptor" 0 EACCES ./supervise -q -a 'open *' ./try fexecve "$work/other"

try ok connect 7001
try ok connect "$work/socket"
try ok connect @firstfetch
try EACCES connect "$work/other-socket"
try EACCES connect @other
try ok sendto 7001
try ok sendmsg 7001
try EDESTADDRREQ sendmmsg 7001
for call in connect fastopen sendto sendmsg sendmmsg; do
	try EACCES "$call" 7002
done
expect "parting from a peer needs no rule" 0 ok ./supervise ./try disconnect
expect "nor does a socket that is not there" 0 ENOENT ./supervise ./try connect_absent
try EACCES send_unspecified
try EACCES raw_socket
for socket in 0x010500 0x020100 0x020106 0x020200 0x020211; do
	try ok socket $socket
done
for socket in 0x100300 0x110300 0x050200 0x020500 0x020184 0x020111 0x020201 0x0a0300 0x0a0288; do
	try EACCES socket $socket
done

for call in clone clone3 unshare; do
	try ok "$call" "$NEWUTS"
	try EACCES "$call" "$((NEWUTS | NEWIPC))"
done

try ENOSYS openat2 "$work/allowed"
try ENOSYS number 425 # io_uring_setup
try EPERM number $open_by_handle_at
try EPERM number $ptrace
try EPERM number $chroot
try EPERM listener
try EPERM tiocsti
for abi in "${abis[@]}"; do
	if [[ $abi == x32 && $(./try x32) == ENOSYS ]]; then
		tests=$((tests + 1))
		ktap_test_skip "x32 needs CONFIG_X86_X32_ABI"
	else
		expect "$abi works unsupervised" 0 ok ./try "$abi"
	fi
	expect "$abi kills" 159 "*SIGSYS*" ./supervise ./try "$abi"
done
expect "a 32-bit program is killed" 159 "*SIGSYS*" ./supervise -a 'exec *' "$here/contend_32"

expect "denials are reported, escaped" 0 \
	'supervise: pid *: denied open "/a\\n\\u{1b}\[2J\\xFF\\""'$'\nEACCES' \
	./supervise ./try openat $'/a\n\e[2J\xff"'

printf 'open %s # one file\r\n' "$work/allowed" >rules
nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)
expect "an ordinary user, with a file of rules" 0 ok \
	"${nobody[@]}" ./supervise -r rules ./try openat "$work/allowed"

shell=(./supervise -a 'open *' -a 'exec *' sh -c)
# shellcheck disable=SC2016 # for the supervised shell to expand
{
	expect "the supervisor's memory is closed" 2 "*Permission denied" \
		"${nobody[@]}" "${shell[@]}" ': </proc/$PPID/mem'
	expect "fatal signal" 143 "" "${shell[@]}" 'kill $$'
	expect "orphans stay supervised" 3 "*denied connect*EACCES" \
		"${shell[@]}" '(while kill -0 $$ 2>&-; do :; done; ./try connect 7002) & exit 3'
}
expect "exit status" 42 "" "${shell[@]}" 'exit 42'
expect "not found" 127 "*command not found" ./supervise no-such-command
expect "not executable" 126 "*cannot run*" ./supervise ./allowed
expect "bad rule" 125 "*not an absolute path*" ./supervise -a 'open allowed' ./try nothing
expect "a slip in a rule" 0 '*warning: --allow "open /etc/hosts, /a": "/etc/hosts," is taken*' \
	./supervise --check -a 'open /etc/hosts, /a'
expect "no command" 125 "*Usage*" ./supervise
expect "protection ends" 0 "*denied*not in enforce mode*EPERM" \
	./supervise -a 'open *' -a 'exec *' -a 'connect 127.0.0.1:7001' \
	sh -c 'echo detect >/sys/kernel/firstfetch/mode; ./try connect 7001'

ktap_set_plan "$tests"
ktap_finished
