# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# watch_TOOL prints what a monitor says of the workload, less what differs between any two runs.
# race_TOOL prints how often it saw the path that exists, how often the other, and how often the
# call's result shows that the kernel saw otherwise.

readonly RACES=20000

# Usage: await COMMAND...
await() {
	local deadline=$((SECONDS + 300))

	until "$@"; do
		((SECONDS < deadline)) || return
		sleep 0.2
	done
}

workload() {
	setarch --addr-no-randomize env -i ./workload "$@"
}

# Usage: shows PATTERN COMMAND...; whether running the command has put the pattern in the log.
shows() {
	"${@:2}" 2>/dev/null || true
	grep -q "$1" log
}

# Usage: beside 'TOOL...' COMMAND...; the tool reports each open or exec, and runs until killed.
beside() {
	: >log
	# shellcheck disable=SC2086 # the tool's words
	stdbuf -oL $1 >log 2>lost &
	await shows /first-mark cat /first-mark
	"${@:2}"
	await shows /last-mark cat /last-mark
	kill $!
	wait $! || true
	[[ ! -s lost ]] || ! grep -i lost lost >&2
	cat log
}

falco() {
	[[ -e /dev/scap0 ]] || insmod ./falco/scap.ko g_buffer_bytes_dim=$((32 << 20))
	setarch --addr-no-randomize env -i ./falco_events "$@"
}

# Leaves out the loader's calls, inode numbers, socket cookies, and all of execve but its strings.
falco_workload() {
	falco "$1" ./workload | sed -n '/^enter mlockall/,/^exit execve/p' | sed -E '
		s/ (ino|source|peer|tuple|pid)=[0-9a-f]*//g
		/^exit execve/s/( args=[0-9a-f]*) .*( env=[0-9a-f]*) .*/\1\2/'
}

watch_falco() {
	falco_workload 80
}

watch_falco_long() {
	falco_workload 16000
}

race_falco() {
	local null=2f6465762f6e756c6c

	falco 80 ./workload race $RACES | awk -v plain="name=${null}00" -v flipped="name=${null}7e00" '
		$1 != "exit" || $2 != "openat" { next }
		{ failed = $3 ~ /ffff$/ }
		$5 == plain { a++; wrong += failed }
		$5 == flipped { b++; wrong += !failed }
		END { print a + 0, b + 0, wrong + 0 }'
}

watch_opensnoop() {
	beside opensnoop workload | awk '$2 == "workload" { $1 = ""; print }'
}

# In turns, because its buffer is small.
race_in_turns() {
	for _ in {1..20}; do
		workload race $((RACES / 100))
		sleep 0.5
	done
}

race_opensnoop() {
	beside opensnoop race_in_turns | awk '
		$5 == "/dev/null" && $2 == "workload" { a++; wrong += $3 < 0 }
		$5 == "/dev/null~" { b++; wrong += $3 >= 0 }
		END { print a + 0, b + 0, wrong + 0 }'
}

watch_execsnoop() {
	beside execsnoop workload | awk '$1 == "workload" { $2 = $3 = ""; print }'
}

# Arguments are joined in pieces of up to 1,024 bytes, 16 of them.
watch_bpftrace() {
	bpftrace -q -c ./workload -e '
		tracepoint:syscalls:sys_enter_execve /pid == cpid/ { join(args->argv); }
		tracepoint:syscalls:sys_enter_pread64, tracepoint:syscalls:sys_enter_pwrite64
		/pid == cpid/ { @buf = (uint64)args->buf; printf("before %r\n", buf(uptr(@buf), 32)); }
		tracepoint:syscalls:sys_exit_pread64, tracepoint:syscalls:sys_exit_pwrite64
		/pid == cpid/ { printf("%d %r\n", args->ret, buf(uptr(@buf), 32)); }
		kretfunc:vfs_readlink /pid == cpid/ { printf("%s\n", str(uptr(args->buffer), retval + 1)); }
		END { clear(@buf); }'
}

race_bpftrace() {
	bpftrace -q -c "./workload race $RACES" -e '
		kprobe:do_sys_openat2 /pid == cpid/ { @path = str(uptr(arg1)); }
		kretprobe:do_sys_openat2 /pid == cpid/ { @found[@path, (int64)retval >= 0] = count(); }' | awk '
		$1 == "@found[/dev/null," { a += $3; if ($2 == "0]:") wrong += $3 }
		$1 == "@found[/dev/null~," { b += $3; if ($2 == "1]:") wrong += $3 }
		END { print a + 0, b + 0, wrong + 0 }'
}

watch_strace() {
	setarch --addr-no-randomize env -i strace -qq -v -s 20000 -o log ./workload
	sed -n '/^mlockall/,/^execve/p' log
}

watch_auditd() {
	local daemon

	rm -rf audit
	mkdir -m 700 audit
	printf '%s\n' "log_file = $PWD/audit/log" 'log_format = RAW' 'space_left = 2' \
		'admin_space_left = 1' >audit/auditd.conf
	auditd -n -c "$PWD/audit" &
	daemon=$!
	await grep -qs DAEMON_START audit/log
	await sh -c "auditctl -s | grep -qx 'pid $daemon'"
	auditctl -a always,exit -F arch=b64 -S execve,openat,unlink,readlink \
		-F "exe=$(realpath workload)" >&2
	workload
	auditctl -D >/dev/null
	auditctl -m last-mark
	await grep -q last-mark audit/log
	kill $daemon
	wait $daemon
	# Before the workload come auditd's own calls, if an earlier run has switched auditing on.
	sed -nE '/^type=EXECVE/,$ {
		s/^type=(EXECVE|PROCTITLE) msg=\S+/\1/p
		s/^type=PATH .* (name=\S+) .*/PATH \1/p
	}' audit/log |
		# An argument that does not fit in one record goes on in the next.
		sed -zE 's/"\s*\nEXECVE +a[0-9]+\[[1-9][0-9]*\]="//g'
}
