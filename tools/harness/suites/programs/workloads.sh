# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # guest.sh sets $here
#
# Work for Debian's programs. Each run_NAME starts in an empty directory, ends at its first
# failing command, and prints nothing that depends on the time or on process IDs.

# A line that only a whole and right run prints.
# shellcheck disable=SC2034 # tests.sh reads it
declare -A expected=(
	[container]='pid 1 on box'
	[debugger]='total 220, signals 41'
	[fuse]='the file system is sound'
	[go]='the plain text is back'
	[java]='8388608 bytes came back alike'
	[sqlite]='ok 600 180300'
)

# Files of many sizes, which are the same in every run.
make_tree() {
	local count

	mkdir -p tree/sub
	for count in 1 20 900 1100 15000 400000; do
		seq $count >tree/sub/$count
	done
	ln -s sub/900 tree/link
}

# Two writers share a write-ahead log on ext4. Rows go from a few bytes to several pages.
run_sqlite() {
	local device first writers=()

	mkfs.ext4 -q image 64M >/dev/null
	mkdir disk
	device=$(losetup --find --show image)
	mount "$device" disk
	sqlite3 disk/db 'PRAGMA journal_mode=WAL' \
		'CREATE TABLE rows(id INTEGER PRIMARY KEY, body); CREATE INDEX sizes ON rows(length(body))'
	for first in 1 2; do
		seq $first 2 600 |
			sed "s/.*/INSERT INTO rows VALUES(&, replace(hex(zeroblob(& * 5)), '0', &));/" |
			sqlite3 -bail -cmd '.timeout 600000' disk/db &
		writers+=($!)
	done
	wait "${writers[0]}"
	wait "${writers[1]}"
	sqlite3 disk/db VACUUM
	# What is checked comes from the disk, and not from the page cache.
	umount disk
	mount "$device" disk
	sqlite3 -separator ' ' disk/db .sha3sum \
		'SELECT (SELECT * FROM pragma_integrity_check), count(*), sum(id) FROM rows'
	umount disk
	losetup --detach "$device"
}

# runc, with namespaces, a cgroup and a seccomp filter, on a root that is an overlay.
run_container() {
	make_tree
	mkdir -p tree/bin upper scratch rootfs
	cp /bin/busybox tree/bin
	mount -t overlay -o lowerdir=tree,upperdir=upper,workdir=scratch overlay rootfs
	mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup
	runc spec
	jq --rawfile script "$here/contained.sh" '
		.hostname = "box" | .root.readonly = false | .process.terminal = false |
		.process.args = ["/bin/busybox", "sh", "-o", "pipefail", "-ec", $script] |
		.linux.seccomp = {
			defaultAction: "SCMP_ACT_ALLOW",
			syscalls: [{names: ["rmdir"], action: "SCMP_ACT_ERRNO"}]
		}' config.json >edited
	mv edited config.json
	runc run box
	umount rootfs
	find upper/sub -mindepth 1 -printf '%p %y %s\n' | sort
}

run_debugger() {
	gcc -g -pthread -o debugged "$here/debugged.c"
	gdb -batch -nx -iex 'set auto-solib-add off' -x "$here/debugger.gdb" debugged |
		sed -E 's/(process|LWP) [0-9]+/\1 N/g'
}

# Waits for a FUSE server, which has gone into the background, to end.
unmount_fuse() {
	umount "$1"
	while pgrep -x -r D,R,S "$2" >/dev/null; do
		sleep 0.1
	done
}

run_fuse() {
	make_tree
	mkfs.ext4 -q -O ^has_journal image 32M >/dev/null
	mkdir disk
	fuse2fs image disk
	cp -a tree disk
	unmount_fuse disk fuse2fs
	e2fsck -fn image >/dev/null
	fuse2fs -o ro image disk
	diff -r tree disk/tree
	unmount_fuse disk fuse2fs
	echo 'the file system is sound'
}

# Go's runtime makes its own system calls, on stacks that move, and preempts with signals.
run_go() {
	local tool=(gocryptfs -q -passfile password)

	make_tree
	mkdir cipher plain
	echo password >password
	"${tool[@]}" -init -scryptn 10 cipher
	"${tool[@]}" -nosyslog cipher plain >&2
	cp -a tree plain
	unmount_fuse plain gocryptfs
	"${tool[@]}" -fsck cipher
	"${tool[@]}" -nosyslog cipher plain >&2
	diff -r tree plain/tree
	unmount_fuse plain gocryptfs
	echo 'the plain text is back'
}

run_java() {
	javac -J-XX:TieredStopAtLevel=1 -d . "$here/Echo.java"
	sha256sum ./*.class
	java -XX:TieredStopAtLevel=1 Echo
}
