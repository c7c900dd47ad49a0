#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# build.sh ROOT OLD KDIR: builds in OLD the programs and selftests of the commit that it is named for.
set -euo pipefail

root=$1 old=$2 kdir=$3
# The sub-makes are no part of the one that may have started this.
unset MAKEFLAGS
[[ -d $old ]] || git -C "$root" archive --prefix="${old##*/}/" "${old##*/}" | tar -x -C "${old%/*}"
cd "$old"

help=$(make -s -C "$root" help)
for target in $(make -s help | cut -d' ' -f1); do
	grep -q "^$target " <<<"$help" || { echo "the make target $target is gone" >&2 && exit 1; }
done

# The supervisor is also the program that was written against the inspect crate.
rsync -r --checksum --delete "$root/inspect/src" "$root/inspect/Cargo.toml" inspect/
cargo build --quiet --target-dir ../target --bins --example supervise \
	--package firstfetch --package firstfetch-inspect --package lockstep
install -D --strip -t build/cli ../target/debug/firstfetch
install --strip -t build ../target/debug/{examples/supervise,lockstep}
# This file stands in for the module, so it uses the hooks, which are private and change freely.
rsync --checksum "$root/selftests/fixture/provider.c" selftests/fixture/
make -s -C "$kdir" LLVM=1 M="$old/selftests/fixture" modules
make -s -j"$(nproc)" -C selftests KSRC="$(readlink -f "$kdir/source")" tree >/dev/null
