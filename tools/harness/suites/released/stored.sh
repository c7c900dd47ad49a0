# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # cli.py and guest.sh set the rest
#
# What users have stored must still open. $old is the release's tree, and $build is today's.

# `settings` comes last, because one of them locks the module.
# shellcheck disable=SC2034 # guest.sh reads it
tests=(rules baseline settings)

# Every form of rule that the first release documented.
test_rules() {
	cat >rules <<-'END'
		# A comment, and an empty line.

		open /etc/hosts '/a file' # Why.
		exec *
		connect 127.0.0.1:80 [::1]:80 /unix/socket @abstract
		clone CLONE_NEWUSER
	END
	"$old/build/supervise" --check --rules rules >before
	"$build/supervise" --check --rules rules | diff before -
	grep -F '/a file' before
}

# Today's gate accepts the pair that the release's command saved, and without the file it does not.
test_baseline() {
	local status=0

	mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug
	module mode=detect report=off
	insmod "${FIRSTFETCH_KO%/*}/examples/driver/twice.ko"
	printf '\x02\0\0\0hi' >/dev/twice-careful
	"$old/build/cli/firstfetch" report --save baseline.json >/dev/null
	"$build/cli/firstfetch" report --check >/dev/null || status=$?
	((status == 3))
	"$build/cli/firstfetch" report --check --baseline baseline.json
}

# Each line of the modprobe.d file, which is as first released, loads the module and takes effect.
test_settings() {
	local line setting

	grep '^#options firstfetch ' "$old/packaging/modprobe.conf" >lines
	while read -ra line; do
		module "${line[@]:2}"
		for setting in "${line[@]:2}"; do
			grep -wF "${setting#*=}" "/sys/kernel/firstfetch/${setting%%=*}"
		done
	done <lines
}

run_test() {
	cd "$(mktemp -d)" || exit
	"test_$1"
}
