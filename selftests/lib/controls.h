/* SPDX-License-Identifier: GPL-2.0 */
/* Helpers for the tests of the detector and the knobs. */
#ifndef FIRSTFETCH_SELFTESTS_CONTROLS_H
#define FIRSTFETCH_SELFTESTS_CONTROLS_H

#include <kselftest.h>

#include "lib.h"

#define FF_DEBUGFS	"/sys/kernel/debug/firstfetch"
#define FF_TITLE	"BUG: firstfetch: double-fetch in "

/* A row of the debugfs table of pairs. The sites are cut down to function names. */
struct ff_pair {
	long count;
	long changed;
	int suppressed;
	char syscall[32];
	char first[128];
	char second[128];
};

/* Whether the extended regular expression that @fmt gives occurs in @text. */
__printf(2, 3) bool ff_matches(const char *text, const char *fmt, ...);
/* How often @needle occurs in @text. */
int ff_count(const char *text, const char *needle);

/* Mounts debugfs and tracefs in their usual places, unless they are there. */
void ff_mount_debug(void);
/* The text of a file in FF_DEBUGFS, valid until the next call. */
char *ff_debug_file(const char *name);
/* Finds the first pair whose three columns match these whole regular expressions. */
bool ff_find_pair(struct ff_pair *pair, const char *syscall, const char *first,
		  const char *second);

/* Runs @shape on a request that nobody changes. Returns FFX_SAME or -1. */
int ffx_shape_calm(struct ffx *fx, enum ffx_shape shape);
/* Appends a fetch of @buf, a change to it, and a second fetch, which it returns. */
struct ffx_step *ffx_add_race(struct ffx *fx, char *buf);
/* Has the call look up its settings, by such a race elsewhere, and then pause. */
void ffx_settle_and_pause(struct ffx *fx);
/* After that script has run: whether @second got the first value. Dies if it got neither. */
bool ffx_replayed(struct ffx *fx, const struct ffx_step *second);

/*
 * A system call through int 0x80. Returns a negative errno on failure. On arm64
 * only a 32-bit program can make such calls: see compat_test.c.
 */
long ff_syscall_i386(long nr, long a, long b, long c);
#define FF_I386_SENDMSG 370
/* Zeroed memory that such a call can reach. */
void *ff_map_low(size_t size);
/* Gives up root for good. */
void ff_become_nobody(void);

#endif /* FIRSTFETCH_SELFTESTS_CONTROLS_H */
