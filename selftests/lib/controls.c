// SPDX-License-Identifier: GPL-2.0
/* Helpers for the tests of the detector and the knobs. */
#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <linux/magic.h>
#include <regex.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "controls.h"

#define NOBODY 65534

bool ff_matches(const char *text, const char *fmt, ...)
{
	char pattern[1024];
	va_list args;
	regex_t regex;
	bool found;

	va_start(args, fmt);
	vsnprintf(pattern, sizeof(pattern), fmt, args);
	va_end(args);
	if (regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB))
		ff_die("bad pattern %s", pattern);
	found = !regexec(&regex, text, 0, NULL, 0);
	regfree(&regex);
	return found;
}

int ff_count(const char *text, const char *needle)
{
	int count = 0;

	for (; (text = strstr(text, needle)); text++)
		count++;
	return count;
}

void ff_mount_debug(void)
{
	struct statfs found;

	/* Asks first, because mount() makes double fetches of its own. */
	if ((statfs("/sys/kernel/debug", &found) || found.f_type != DEBUGFS_MAGIC) &&
	    mount("none", "/sys/kernel/debug", "debugfs", 0, NULL))
		ff_die("cannot mount debugfs");
	if (access("/sys/kernel/tracing/events", F_OK) &&
	    mount("none", "/sys/kernel/tracing", "tracefs", 0, NULL))
		ff_die("cannot mount tracefs");
}

char *ff_debug_file(const char *name)
{
	static char text[256 << 10];
	char path[PATH_MAX];

	ff_mount_debug();
	snprintf(path, sizeof(path), FF_DEBUGFS "/%s", name);
	if (ff_read_file(path, text, sizeof(text)) < 0)
		ff_die("cannot read %s", path);
	return text;
}

bool ff_find_pair(struct ff_pair *pair, const char *syscall, const char *first,
		  const char *second)
{
	for (char *line = strtok(ff_debug_file("pairs"), "\n"); line; line = strtok(NULL, "\n")) {
		if (*line == '#')
			continue;
		if (sscanf(line, "%ld\t%ld\t%d\t%31s\t%127[^\t]\t%127[^\t]", &pair->count,
			   &pair->changed, &pair->suppressed, pair->syscall, pair->first,
			   pair->second) != 6)
			ff_die("malformed pair: %s", line);
		/* A site that was not recorded has no offset. */
		*strchrnul(pair->first, '+') = '\0';
		*strchrnul(pair->second, '+') = '\0';
		if (ff_matches(pair->syscall, "^(%s)$", syscall) &&
		    ff_matches(pair->first, "^(%s)$", first) &&
		    ff_matches(pair->second, "^(%s)$", second))
			return true;
	}
	return false;
}

int ffx_shape_calm(struct ffx *fx, enum ffx_shape shape)
{
	uint64_t request[FFX_REQUEST_SIZE / 8];

	ffx_shape_init(shape, request);
	return ioctl(fx->fd, FFX_IOC_SHAPE(shape), request);
}

struct ffx_step *ffx_add_race(struct ffx *fx, char *buf)
{
	ffx_fill(fx, buf, 'a', 8);
	ffx_add(fx, FFX_COPY, buf, 8);
	ffx_fill(fx, buf, 'b', 8);
	return ffx_add(fx, FFX_COPY, buf, 8);
}

void ffx_settle_and_pause(struct ffx *fx)
{
	static char spare[8];

	ffx_add_race(fx, spare);
	ffx_pause(fx);
}

bool ffx_replayed(struct ffx *fx, const struct ffx_step *second)
{
	bool replayed = ffx_saw(fx, second, 'a');

	if (!replayed && !ffx_saw(fx, second, 'b'))
		ff_die("the second fetch failed or did not run");
	/* So that a later run cannot pass on this one's result. */
	memset(ffx_data(fx, second), 0, second->len);
	return replayed;
}

#ifdef __x86_64__
long ff_syscall_i386(long nr, long a, long b, long c)
{
	asm volatile("int $0x80" : "+a"(nr) : "b"(a), "c"(b), "d"(c)
		     : "memory", "r8", "r9", "r10", "r11");
	return (int)nr;
}
#endif

void *ff_map_low(size_t size)
{
#ifdef __x86_64__
	void *addr = mmap(NULL, size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);

	if (addr == MAP_FAILED)
		ff_die("cannot map low memory");
	return addr;
#else
	return ff_map(size);
#endif
}

void ff_become_nobody(void)
{
	if (setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY))
		ff_die("cannot give up root");
}
