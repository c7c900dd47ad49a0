#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Load firstfetch from dracut's initramfs, with its settings.

# Kernels without the hooks have no module.
check() {
	modinfo -k "${kernel:?}" firstfetch >/dev/null 2>&1
}

installkernel() {
	hostonly='' instmods firstfetch
}

install() {
	local file

	# Unless an image is for one host only, dracut leaves these out.
	for file in /etc/modprobe.d/*.conf; do
		if grep -qs firstfetch "$file"; then
			inst_simple "$file"
		fi
	done
	mkdir -p "${initdir:?}/etc/cmdline.d"
	echo rd.driver.pre=firstfetch >"$initdir/etc/cmdline.d/05firstfetch.conf"
}
