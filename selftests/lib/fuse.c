// SPDX-License-Identifier: GPL-2.0
/* A FUSE server whose root is one file. What is written there goes to a sink. */
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "memory.h"

#define MAX_WRITE (128 * KIB)

static void serve_request(struct sink *sink, const struct fuse_in_header *in)
{
	const struct fuse_write_in *write = (const void *)(in + 1);
	struct fuse_out_header out = { .unique = in->unique };
	union {
		struct fuse_init_out init;
		struct fuse_open_out open;
		struct fuse_write_out write;
	} body = {};
	struct iovec reply[] = { { &out, sizeof(out) }, { &body, 0 } };

	switch (in->opcode) {
	case FUSE_INIT:
		body.init.major = FUSE_KERNEL_VERSION;
		body.init.minor = FUSE_KERNEL_MINOR_VERSION;
		body.init.flags = FUSE_BIG_WRITES;
		body.init.max_write = MAX_WRITE;
		reply[1].iov_len = sizeof(body.init);
		break;
	case FUSE_OPEN:
		/* No flush at close, which this thread might no longer be there to serve. */
		body.open.open_flags = FOPEN_NOFLUSH;
		reply[1].iov_len = sizeof(body.open);
		break;
	case FUSE_WRITE:
		sink_receive(sink, (const char *)(write + 1), write->size);
		body.write.size = write->size;
		reply[1].iov_len = sizeof(body.write);
		break;
	default:
		out.error = -EOPNOTSUPP;
	}
	out.len = sizeof(out) + reply[1].iov_len;
	if (writev(sink->peer, reply, 2) < 0 && errno != ENOENT)
		ff_die("cannot answer FUSE request %u", in->opcode);
}

/* Ends when the file is closed, which drops the last reference to the mount. */
static void *serve(void *arg)
{
	struct sink *sink = arg;
	void *request = ff_map(MAX_WRITE + FF_PAGE);

	while (read(sink->peer, request, MAX_WRITE + FF_PAGE) > 0)
		serve_request(sink, request);
	return NULL;
}

void fuse_sink_open(struct sink *sink)
{
	char path[] = "/tmp/firstfetch-fuse.XXXXXX", options[64];

	sink->peer = open("/dev/fuse", O_RDWR);
	snprintf(options, sizeof(options), "fd=%d,rootmode=%o,user_id=0,group_id=0",
		 sink->peer, S_IFREG);
	if (sink->peer < 0 || close(mkstemp(path)) || mount("sink", path, "fuse", 0, options))
		ff_die("cannot mount a FUSE file");
	errno = pthread_create(&sink->thread, NULL, serve, sink);
	if (errno)
		ff_die("cannot start the FUSE server");
	sink->fd = open(path, O_WRONLY);
	if (sink->fd < 0 || umount2(path, MNT_DETACH) || unlink(path))
		ff_die("cannot open the FUSE file");
}
