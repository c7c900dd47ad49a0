#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# programs.sh TREE: Debian's programs and servers under lockstep, for `make test-lockstep`.
# shellcheck disable=SC2016 # the monitored shells expand their own variables

here=$(dirname "$(readlink -f "$0")")
cd "$1" || exit
# shellcheck source=selftests/lockstep/variants.sh
. ./variants.sh

readonly REQUESTS=300

is_idle() {
	! grep -qE '^ *[0-9]+: 0100007F:1F90 \S+ 0[1458] \S+ \S+ \S+ +[0-9]+ +[0-9]+ [1-9]' /proc/net/tcp
}

# Usage: serves OPTIONS LOAD SERVER...; prints what the load does, and the server's status.
serves() {
	local monitor

	# shellcheck disable=SC2086 # several options
	./lockstep $1 -- "${@:3}" &
	monitor=$!
	await grep -q ':1F90 00000000:0000 0A' /proc/net/tcp && "$2"
	# lighttpd exits with 1 if it has yet to see that a client has gone.
	await is_idle
	kill $monitor
	wait $monitor
	echo "status $?"
}

web_load() {
	local page

	for page in small large; do
		python3 -c 'import sys, urllib.request as web
sys.stdout.buffer.write(web.urlopen(sys.argv[1]).read())' "http://127.0.0.1:8080/$page" |
			cmp - "site/$page"
	done
	{
		ab -q -c 8 -n $REQUESTS http://127.0.0.1:8080/small
		ab -q -c 8 -n $REQUESTS -k http://127.0.0.1:8080/large
	} | awk '/^(Complete|Failed) requests|^Non-2xx/ { printf "%s ", $NF }'
}

queue_load() {
	python3 "$here/beanstalk_load.py" 8080 $REQUESTS
}

mkdir site tree tree/below
cp /usr/share/common-licenses/* tree
ln -s ../GPL-2 tree/below/link
seq 100000 | shuf --random-source=/bin/bash >numbers
head -c 3000 numbers >site/small
head -c 200000 numbers >site/large
cat >lighttpd.conf <<-END
	server.document-root = "$work/site"
	server.port = 8080
	server.bind = "127.0.0.1"
	server.username = "nobody"
	# A slow server that is busy with one connection would take the others for idle.
	server.max-keep-alive-idle = 3600
	server.max-read-idle = 3600
	server.upload-dirs = ("$work")
	server.errorlog = "$work/error.log"
	server.modules = ("mod_accesslog")
	accesslog.filename = "$work/access.log"
END

ktap_print_header
insmod "$FIRSTFETCH_KO" || ktap_exit_fail_msg "cannot load the module"

for options in --variants={2,3}; do
	expect "$options sort" 0 "" same "$options" sort -n numbers
	expect "$options sort, through files" 0 "" same "$options" sort -n -S 1M numbers
	expect "$options sha256sum" 0 "" same "$options" sha256sum numbers tree/*GPL*
	expect "$options gzip" 0 "" same "$options" gzip -c numbers
	expect "$options tar" 0 "" same "$options" tar -cz tree
	expect "$options tar, unpacking" 0 "" same "$options" sh -c \
		'rm -rf out; mkdir out; tar -c tree | tar -xC out && diff -r tree out/tree && ls -R out'
	expect "$options pipeline" 0 "" same "$options" bash -c '
		tr -cs "[:alpha:]" "\n" <tree/GPL-3 | grep -v "^.$" | sort | uniq -c | sort -rn |
			awk "\$1 > 9" | sed -n 1,20p; yes | head -n 1; cat <<<"$(echo done)"'
	expect "$options Python" 0 "?(*cannot be made disjoint*)" \
		same "$options" python3 "$here/script.py" tree/GPL-3
done
for options in --variants={2,3} --policy={code-execution,information-disclosure}; do
	expect "$options lighttpd" 0 "$REQUESTS 0 $REQUESTS 0 status 0" \
		serves "$options" web_load lighttpd -D -f lighttpd.conf
	expect "$options beanstalkd" 0 "$REQUESTS jobs?status 143" \
		serves "$options" queue_load beanstalkd -l 127.0.0.1 -p 8080
done
expect "nothing was refused" 0 0 cat /sys/kernel/firstfetch/stats/refused

ktap_set_plan "$tests"
ktap_finished
