// SPDX-License-Identifier: GPL-2.0
/* Loading the modules; knobs and counters. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib.h"

static int insert(const char *variable, const char *params)
{
	const char *path = getenv(variable);
	int fd, err;

	if (!path) {
		errno = ENOENT;
		ff_die("$%s must name a module; run this under tools/vm", variable);
	}
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		ff_die("cannot open %s", path);
	err = syscall(SYS_finit_module, fd, params ?: "", 0) ? -errno : 0;
	close(fd);
	return err;
}

int ff_load(const char *params)
{
	return insert("FIRSTFETCH_KO", params);
}

int ff_unload(void)
{
	if (syscall(SYS_delete_module, "firstfetch", O_NONBLOCK) && errno != ENOENT)
		return -errno;
	return 0;
}

int ff_reload(const char *params)
{
	return ff_unload() ?: ff_load(params);
}

bool ff_loaded(void)
{
	return !access(FF_SYSFS, F_OK);
}

int ff_load_fixture(void)
{
	int err;

	if (!access(FFX_DEVICE, F_OK))
		return 0;
	err = insert("FIRSTFETCH_FIXTURE_KO", NULL);
	return err == -EEXIST ? 0 : err;
}

int ff_set(const char *knob, const char *value)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), FF_SYSFS "/%s", knob);
	/* sysfs never passes on a write of no bytes. */
	return ff_write_file(path, *value ? value : "\n");
}

int ff_set_num(const char *knob, unsigned long long value)
{
	char text[32];

	snprintf(text, sizeof(text), "%llu", value);
	return ff_set(knob, text);
}

const char *ff_get(const char *knob)
{
	static __thread char text[FF_PAGE + 1];
	char path[PATH_MAX];
	ssize_t len;

	snprintf(path, sizeof(path), FF_SYSFS "/%s", knob);
	len = ff_read_file(path, text, sizeof(text));
	if (len < 0) {
		errno = -len;
		ff_die("cannot read %s", path);
	}
	if (len && text[len - 1] == '\n')
		text[len - 1] = '\0';
	return text;
}

long long ff_get_num(const char *knob)
{
	const char *text = ff_get(knob);
	char *end;
	long long value = strtoll(text, &end, 10);

	if (end == text || *end) {
		errno = EINVAL;
		ff_die("%s holds \"%s\", not a number", knob, text);
	}
	return value;
}

long long ff_stat(const char *name)
{
	char knob[NAME_MAX];

	snprintf(knob, sizeof(knob), "stats/%s", name);
	return ff_get_num(knob);
}
