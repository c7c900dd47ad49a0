/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Copy this file into a driver, and firstfetch's marks compile on any kernel.
 * Without the patch they only evaluate their expression.
 */
#ifndef FIRSTFETCH_MARKS_H
#define FIRSTFETCH_MARKS_H

/* A patched kernel defines the marks through this. */
#include <linux/uaccess.h>

#ifndef firstfetch_fresh
#define firstfetch_fresh(expr)			(expr)
#define firstfetch_payload(size, copy)		((void)(size), (copy))
#define firstfetch_payload_stable(size, copy)	((void)(size), (copy))
#define firstfetch_unstage(page)		((void)(page))
#define firstfetch_secret()			((void)0)
#define firstfetch_request(expr)		(expr)
#define firstfetch_next_request()		((void)0)
#else
#include <linux/firstfetch_scope.h>
#endif

#endif /* FIRSTFETCH_MARKS_H */
