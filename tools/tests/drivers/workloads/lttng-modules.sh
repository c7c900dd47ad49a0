#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Traces a few programs' system calls. The session daemon loads the modules.
set -ex

export HOME=/tmp LTTNG_HOME=/tmp
rm -rf /tmp/trace
lttng-sessiond --daemonize
lttng create check --output /tmp/trace
lttng enable-channel --kernel --subbuf-size 256K calls
lttng enable-event --kernel --channel calls --syscall --all
lttng enable-event --kernel --channel calls sched_switch --filter 'prev_tid != 0'
lttng enable-event --kernel --channel calls lttng_logger
lttng add-context --kernel --channel calls --type procname
lttng start
ls /dev >/dev/null
echo hello >/proc/lttng-logger
lttng stop
lttng destroy
grep -q hello /tmp/trace/kernel/calls_*

daemon=$(cat /var/run/lttng/lttng-sessiond.pid)
kill "$daemon"
while [ -e "/proc/$daemon/exe" ]; do
	sleep 0.2
done
