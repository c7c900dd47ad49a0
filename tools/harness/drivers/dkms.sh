#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Builds the modules in the current directory as DKMS would, from its dkms.conf.
# KDIR is the kernel's build directory.
#
# Usage: dkms.sh RELEASE TREE, where TREE is a directory of its own to create.

# shellcheck disable=SC2034 # dkms.conf reads these
kernelver=$1 arch=$(uname -m) kernel_source_dir=$KDIR dkms_tree=$2/dkms source_tree=$2/source
declare -a MAKE=() MAKE_MATCH=() PATCH=() PATCH_MATCH=()
declare PACKAGE_NAME=driver PACKAGE_VERSION=0 PRE_BUILD='' POST_BUILD=''
# shellcheck source=/dev/null
. <(sed '1s/^\xef\xbb\xbf//; s/\r$//' dkms.conf)

set -e
mkdir -p "$dkms_tree/$PACKAGE_NAME/$PACKAGE_VERSION" "$source_tree"
ln -s "$PWD" "$dkms_tree/$PACKAGE_NAME/$PACKAGE_VERSION/build"
ln -s "$PWD" "$source_tree/$PACKAGE_NAME-$PACKAGE_VERSION"

for index in "${!PATCH[@]}"; do
	if [[ $kernelver =~ ${PATCH_MATCH[index]:-.} ]]; then
		patch -p1 <"patches/${PATCH[index]}"
	fi
done

command=${MAKE[0]:-"make -C $KDIR M=$PWD"}
for index in "${!MAKE_MATCH[@]}"; do
	if [[ ${MAKE_MATCH[index]} && $kernelver =~ ${MAKE_MATCH[index]} ]]; then
		command=${MAKE[index]}
	fi
done

[ -z "$PRE_BUILD" ] || eval "./$PRE_BUILD"
# DKMS adds this to a command that starts with a bare make.
bash -c "${command/#make /make KERNELRELEASE=$kernelver }"
[ -z "$POST_BUILD" ] || eval "./$POST_BUILD"
