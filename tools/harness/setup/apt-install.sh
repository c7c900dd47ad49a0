#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Install packages, as root. The servers among them are for the test VM, so none
# may start on the host, now or at its next boot.
set -eu

policy=/usr/sbin/policy-rc.d
own_policy=

enabled_units() {
	find /etc/systemd/system -path '*.wants/*' -type l 2>/dev/null | sort
}

init_scripts() {
	find /etc/init.d -maxdepth 1 -type f 2>/dev/null | sort
}

finish() {
	[ -z "$own_policy" ] || rm -f "$policy"
	enabled_units | grep -vxF -e "$units_before" | while read -r link; do
		echo "setup: not enabling ${link##*/}"
		rm -f "$link"
	done
	init_scripts | grep -vxF -e "$scripts_before" | while read -r script; do
		# Only scripts of the ordinary run levels: udev's belongs to early boot.
		if ls /etc/rc2.d/S??"${script##*/}" >/dev/null 2>&1; then
			update-rc.d "${script##*/}" disable
		fi
	done
}

units_before=$(enabled_units)
scripts_before=$(init_scripts)
trap finish EXIT
trap 'exit 1' HUP INT TERM

# An administrator's own policy stays in charge.
if [ ! -e "$policy" ]; then
	own_policy=yes
	printf '#!/bin/sh\nexit 101\n' >"$policy"
	chmod 755 "$policy"
fi

DEBIAN_FRONTEND=noninteractive apt-get install -q -y --no-install-recommends --no-remove \
	-o DPkg::Lock::Timeout=600 "$@"
