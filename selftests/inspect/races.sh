# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Three monitors, each against a thread that flips the path given to openat().
# For the demonstration and the selftests, which run it beside inspect_flip.
#
# race_MONITOR with|without CALLS prints four counts: calls in which the monitor
# saw one path, in which it saw the other, in which its read failed, and in
# which the kernel went on to see a different path.

unload() {
	[ ! -d /sys/module/firstfetch ] || rmmod firstfetch
}

race_bpf() {
	./inspect_flip bpf "$2"
}

race_supervisor() {
	local options=(--quiet --allow 'open /dev/null~ /etc/ld.so.cache')

	# Only /dev/null~ and the program's libraries are allowed, so no open may succeed.
	options+=(--allow "open $(ldd ./inspect_flip | awk '$2 == "=>" { printf "%s ", $3 }')")
	[ "$1" = with ] || options+=(--racy)
	# Supervisor and caller take turns, so they share a CPU, away from the flipping thread.
	taskset -c 0 ./inspect_supervise "${options[@]}" ./inspect_flip supervised "$2"
}

# Counts calls by the path seen on entry, and by whether the kernel found the file.
# It uses kprobes because bpftrace needs BTF to decode a tracepoint's arguments.
ONE_LINER='kprobe:do_sys_openat2 /pid == cpid/ { @path = str(uptr(arg1)) }
	kretprobe:do_sys_openat2 /pid == cpid/ { @found[@path, (int32)retval >= 0] = count() }'

race_bpftrace() {
	# Without the function tracer, it warns that no function can be probed.
	bpftrace --no-warnings -e "$ONE_LINER" -c "./inspect_flip plain $2" | awk '
		$1 == "@found[/dev/null,"  { plain += $3;   if ($2 == "0]:") disagreed += $3 }
		$1 == "@found[/dev/null~," { flipped += $3; if ($2 == "1]:") disagreed += $3 }
		$1 == "@found[,"           { unread += $3 }
		END { print plain + 0, flipped + 0, unread + 0, disagreed + 0 }'
}

# race MONITOR with|without CALLS: prints the outcome. Succeeds if the monitor
# read every call and saw both paths, and was misled only without firstfetch.
race() {
	local plain flipped unread disagreed counts

	unload || return
	[ "$2" = without ] || insmod "$FIRSTFETCH_KO" tracers=on || return
	counts=$("race_$1" "$2" "$3") || return
	unload || return

	read -r plain flipped unread disagreed <<<"$counts"
	printf '%-18s %6d calls: saw /dev/null %6d, /dev/null~ %6d, failed to read %d; ' \
		"$2 firstfetch" "$3" "$plain" "$flipped" "$unread"
	echo "the kernel disagreed on $disagreed"

	((plain && flipped && plain + flipped == $3 && !unread)) || return
	if [ "$2" = with ]; then
		((disagreed == 0))
	else
		((disagreed > 0))
	fi
}
