// SPDX-License-Identifier: GPL-2.0
/* Loop devices. */
#include <fcntl.h>
#include <linux/loop.h>
#include <stdio.h>
#include <unistd.h>

#include "lib.h"

int ff_open_loop(int backing, int flags)
{
	struct loop_config config = { .fd = backing, .info.lo_flags = LO_FLAGS_AUTOCLEAR };
	int control = open("/dev/loop-control", O_RDWR), fd;
	char path[32];

	snprintf(path, sizeof(path), "/dev/loop%d", ioctl(control, LOOP_CTL_GET_FREE));
	close(control);
	fd = open(path, flags);
	if (ioctl(fd, LOOP_CONFIGURE, &config))
		ff_die("cannot set up %s", path);
	return fd;
}
