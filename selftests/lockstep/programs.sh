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

# Usage: fetches_securely OPTIONS; clients under lockstep, from a server that is not.
# shellcheck disable=SC2086 # several options
fetches_securely() {
	local url=https://127.0.0.1:8443/large

	./lockstep $1 curl -sS --cacert certificate.pem $url | cmp - site/large &&
		./lockstep $1 wget -qO- --no-hsts --ca-certificate certificate.pem $url | cmp - site/large
}

# Usage: round_trip OPTIONS; what gpg encrypts under lockstep, it decrypts alone.
# shellcheck disable=SC2086 # several options
round_trip() {
	local gpg=(gpg --quiet --batch --no-autostart --pinentry-mode loopback --passphrase secret)

	./lockstep $1 "${gpg[@]}" --s2k-count 65536 --symmetric <tree/GPL-3 >sealed &&
		"${gpg[@]}" --decrypt sealed 2>/dev/null | cmp - tree/GPL-3
}

"$here/inputs.sh" || ktap_exit_fail_msg "cannot make the inputs"
mkdir site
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

cat >secure.conf <<-END
	server.document-root = "$work/site"
	server.port = 8443
	server.bind = "127.0.0.1"
	server.errorlog = "$work/secure.log"
	server.modules = ("mod_openssl")
	ssl.engine = "enable"
	ssl.pemfile = "$work/certificate.pem"
	ssl.privkey = "$work/key.pem"
END

ktap_print_header
insmod "$FIRSTFETCH_KO" || ktap_exit_fail_msg "cannot load the module"

lighttpd -D -f secure.conf &
secure=$!
await grep -q ':20FB 00000000:0000 0A' /proc/net/tcp

for options in --variants={2,3}; do
	while read -r -u 3 command; do
		eval "expect \"\$options \${command:0:30}\" 0 '' same \"\$options\" $command"
	done 3< <(grep '^[a-z]' "$here/programs.txt")
	expect "$options HTTPS" 0 "" fetches_securely "$options"
	expect "$options OpenSSL's random bytes" 0 "+([0-9a-f])" ./lockstep "$options" openssl rand -hex 16
	expect "$options OpenSSL, loaded late" 0 "*+([0-9a-f])" ./lockstep "$options" python3 -c \
		'import ssl; print(ssl.RAND_bytes(16).hex())'
	expect "$options gpg" 0 "" round_trip "$options"
	expect "$options the order of Perl's hashes" 0 "+([a-z])" ./lockstep "$options" \
		perl -e '@seen{"a" .. "z"} = (); print keys %seen'
	expect "$options Python" 0 "?(*cannot be made disjoint*)" \
		same "$options" python3 "$here/script.py" tree/GPL-3
done
kill $secure
for options in --variants={2,3} --policy={code-execution,information-disclosure}; do
	expect "$options lighttpd" 0 "$REQUESTS 0 $REQUESTS 0 status 0" \
		serves "$options" web_load lighttpd -D -f lighttpd.conf
	expect "$options beanstalkd" 0 "$REQUESTS jobs?status 143" \
		serves "$options" queue_load beanstalkd -l 127.0.0.1 -p 8080
done
expect "nothing was refused" 0 0 cat /sys/kernel/firstfetch/stats/refused

ktap_set_plan "$tests"
ktap_finished
