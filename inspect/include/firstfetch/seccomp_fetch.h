/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * What inspect-hooks.patch adds to <linux/seccomp.h>, for building against
 * kernel headers that may or may not have the patch.
 */
#ifndef _FIRSTFETCH_SECCOMP_FETCH_H
#define _FIRSTFETCH_SECCOMP_FETCH_H

#include <linux/ioctl.h>
#include <linux/seccomp.h>
#include <linux/types.h>

#ifndef SECCOMP_IOCTL_NOTIF_FETCH

/* Stop after the first NUL. */
#define SECCOMP_FETCH_FLAG_STRING	(1U << 0)

/* The largest len of one request. */
#define SECCOMP_FETCH_MAX		131072

/**
 * struct seccomp_notif_fetch - read memory as a blocked system call will see it
 * @id: a notification that has been received and not yet answered
 * @addr: where to read, in the target
 * @buf: where to store, in the caller
 * @len: the number of bytes; for a string, the most to read, with the NUL
 * @flags: SECCOMP_FETCH_FLAG_*
 *
 * The ioctl returns the number of bytes stored. docs/inspection.md lists its
 * errors; after any of them, the call must be denied.
 */
struct seccomp_notif_fetch {
	__u64 id;
	__u64 addr;
	__u64 buf;
	__u32 len;
	__u32 flags;
};

#define SECCOMP_IOCTL_NOTIF_FETCH	SECCOMP_IOW(0x46, struct seccomp_notif_fetch)

#endif /* SECCOMP_IOCTL_NOTIF_FETCH */

/* For SECCOMP_IOCTL_NOTIF_SET_FLAGS: waiting causes no EINTR, and holds up no freezer. */
#ifndef SECCOMP_USER_NOTIF_FD_TRANSPARENT
#define SECCOMP_USER_NOTIF_FD_TRANSPARENT (1UL << 30)
#endif

/* Results and hints, on x86 only. docs/inspection.md describes them. */
#ifndef SECCOMP_USER_NOTIF_FD_HINTS
#define SECCOMP_USER_NOTIF_FD_HINTS	(1UL << 29)
#define SECCOMP_USER_NOTIF_FLAG_RETURN	(1UL << 30)

#define SECCOMP_NOTIF_RETURNED		(1U << 30)
#define SECCOMP_NOTIF_SIGNALLED		(1U << 29)

#define SECCOMP_HINT_BYTES(addr, len)	(0x100 | (len) << 4 | (addr))
#define SECCOMP_HINT_IOVEC(addr, count)	(0x200 | (count) << 4 | (addr))
#define SECCOMP_HINT_PATH(addr)		(0x300 | (addr))
#define SECCOMP_HINT_WORDS(addr, count)	(0x400 | (count) << 4 | (addr))
#define SECCOMP_HINT_RUN		0x8000
#endif

#endif /* _FIRSTFETCH_SECCOMP_FETCH_H */
