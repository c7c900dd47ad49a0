# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh disable=SC2034
#
# Has GRUB start the newest kernel that has a firstfetch module, even where
# another kernel sorts first. A GRUB_DEFAULT other than 0 is left alone.

firstfetch_release=
for firstfetch_image in $(printf '%s\n' /boot/vmlinuz-* | sort -V); do
	if modinfo -k "${firstfetch_image#*/vmlinuz-}" firstfetch >/dev/null 2>&1; then
		firstfetch_release=${firstfetch_image#*/vmlinuz-}
	fi
done

# Others than grub-mkconfig read this file too, and lack its functions.
if [ -z "$firstfetch_release" ] || ! command -v grub_get_device_id >/dev/null; then
	:
elif grep -qs GRUB_TOP_LEVEL /etc/grub.d/10_linux; then
	GRUB_TOP_LEVEL=${GRUB_TOP_LEVEL:-/boot/vmlinuz-$firstfetch_release}
elif [ "${GRUB_DEFAULT:-0}" = 0 ]; then
	# Before GRUB 2.12 the order of the menu is fixed, so name the entry.
	firstfetch_device=$(grub_get_device_id "${GRUB_DEVICE-}")
	GRUB_DEFAULT=gnulinux-$firstfetch_release-advanced-$firstfetch_device
	case ${GRUB_DISABLE_SUBMENU-} in
	true | yes | y) ;;
	*) GRUB_DEFAULT="gnulinux-advanced-$firstfetch_device>$GRUB_DEFAULT" ;;
	esac
fi
