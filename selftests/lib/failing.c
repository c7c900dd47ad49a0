// SPDX-License-Identifier: GPL-2.0
/* Making allocations fail. */
#include <glob.h>

#include "failing.h"
#include "lib.h"

int failing_set(const char *injector, const char *file, const char *value)
{
	char path[128];

	snprintf(path, sizeof(path), "%s%s", injector, file);
	return ff_write_file(path, value);
}

int failing_inject(const char *injector, const char *percent)
{
	return failing_set(injector, "task-filter", "Y") ?:
	       failing_set(injector, "verbose", "0") ?:
	       failing_set(injector, "ignore-gfp-wait", "N") ?:
	       failing_set(injector, "times", "-1") ?:
	       failing_set(injector, "probability", percent);
}

int failing_caches(const char *caches, const char *value)
{
	char pattern[128];
	glob_t found;
	int err = 0;

	snprintf(pattern, sizeof(pattern), "/sys/kernel/slab/%s/failslab", caches);
	if (glob(pattern, 0, NULL, &found))
		return -ENOENT;
	for (size_t i = 0; i < found.gl_pathc && !err; i++)
		err = ff_write_file(found.gl_pathv[i], value);
	globfree(&found);
	return err;
}
