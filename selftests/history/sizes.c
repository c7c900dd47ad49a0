// SPDX-License-Identifier: GPL-2.0
/*
 * Calls that fetch a size, and then the structure that holds it. Their fixes write
 * the first value over the second without a word, so a probe looks just before that.
 * It counts the copies whose size field does not fit their length.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/auto_dev-ioctl.h>
#include <linux/fs.h>
#include <linux/perf_event.h>
#include <string.h>
#include <unistd.h>

#include "history.h"

#define CALLS 20000

static void *request;
static int fd;

static void prepare_dedupe(struct ff_flipper *flipper)
{
	struct file_dedupe_range *range = request = ff_map(FF_PAGE);

	fd = open("/", O_RDONLY | O_DIRECTORY);
	ff_flipper_start(flipper, &range->dest_count, sizeof(range->dest_count), 1, 8);
}

/* A directory is refused after both fetches. */
static bool call_dedupe(void)
{
	return refused(ioctl(fd, FIDEDUPERANGE, request), EISDIR, 0);
}

const struct bug bug_dedupe = {
	.name = "CVE-2016-6516",
	.field = "FIDEDUPERANGE's dest_count",
	.prepare = prepare_dedupe,
	.call = call_dedupe,
	/* The header has 24 bytes, and each destination 32. */
	.probe = { "memdup_user len=$arg2:u32 count=+16($retval):u16",
		   "(len == 56 && count == 8) || (len == 280 && count == 1)" },
	.calls = 5 * CALLS,
};

static void prepare_perf(struct ff_flipper *flipper)
{
	struct perf_event_attr *attr = request = ff_map(FF_PAGE);

	attr->sample_type = -1;
	ff_flipper_start(flipper, &attr->size, sizeof(attr->size),
			 PERF_ATTR_SIZE_VER0, PERF_ATTR_SIZE_VER1);
}

/* The sample type is refused after both fetches. */
static bool call_perf(void)
{
	return refused(syscall(SYS_perf_event_open, request, 0, -1, -1, 0), EINVAL, 0);
}

const struct bug bug_perf = {
	.name = "perf_copy_attr",
	.field = "perf_event_open's size",
	.prepare = prepare_perf,
	.call = call_perf,
	.probe = { "_copy_from_user len=$arg3:u32 size=+4($arg1):u32",
		   "(len == 64 && size == 72) || (len == 72 && size == 64)" },
	.calls = CALLS,
};

static void prepare_autofs(struct ff_flipper *flipper)
{
	struct autofs_dev_ioctl *param = request = ff_map(FF_PAGE);

	fd = open("/dev/" AUTOFS_DEVICE_NAME, O_RDONLY);
	if (fd < 0)
		ff_die("cannot open /dev/" AUTOFS_DEVICE_NAME);
	init_autofs_dev_ioctl(param);
	param->path[0] = '/';
	ff_flipper_start(flipper, &param->size, sizeof(param->size),
			 sizeof(*param), sizeof(*param) + sizeof("/"));
}

static bool call_autofs(void)
{
	if (ioctl(fd, AUTOFS_DEV_IOCTL_VERSION, request))
		ff_die("autofs does not tell its version");
	return true;
}

const struct bug bug_autofs = {
	.name = "copy_dev_ioctl",
	.field = "an autofs ioctl's size",
	.prepare = prepare_autofs,
	.call = call_autofs,
	.probe = { "memdup_user len=$arg2:u32 size=+8($retval):u32",
		   "(len == 24 && size == 26) || (len == 26 && size == 24)" },
	.calls = CALLS,
};
