# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# under_NAME runs a program under the example supervisor, and prints "right" if all went well.
# Every execve, clone3 and send is checked.

under_shell() {
	# shellcheck disable=SC2016 # for the supervised shell
	./supervise -a 'open *' -a 'exec /bin/cat /usr/bin/tr /usr/bin/sort' dash -ec '
		for word in a b c; do
			[ "$(echo $word | /bin/cat | /usr/bin/tr abc xxx | /usr/bin/sort)" = x ]
		done
		echo right | /bin/cat | /bin/cat'
}

under_make() {
	./supervise -a 'open *' -a 'exec /bin/sh /bin/cat /bin/echo' make -s -j4 -f - <<-'END'
		all: a b c d; @/bin/echo right
		a b c d: ; @echo $@ | /bin/cat >/dev/null
	END
}

under_python() {
	./supervise -a 'open *' -a 'exec /bin/echo' /usr/bin/python3 -IS - <<-'END'
		import _signal, _socket, _thread, os

		_signal.signal(_signal.SIGALRM, lambda *_: None)
		_signal.setitimer(_signal.ITIMER_REAL, 0.02, 0.02)
		left, right = _socket.socketpair()
		_thread.start_new_thread(left.sendmsg, ([b"right"],))
		pid = os.posix_spawn("/bin/echo", ["echo", right.recv(5)], {})
		status = os.waitpid(pid, 0)[1]
		_signal.setitimer(_signal.ITIMER_REAL, 0)
		raise SystemExit(status)
	END
}
