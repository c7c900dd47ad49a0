// SPDX-License-Identifier: GPL-2.0
/* Valid requests for the fixture's bug shapes, and the change that races each. */
#include <errno.h>
#include <string.h>

#include "lib.h"

#define CMSG_LEN 16

#define SHAPE(_name, _offset, _good, _bad) {				\
	.name = #_name,							\
	.first = "ffx_" #_name "_check",				\
	.second = "ffx_" #_name "_use",					\
	.offset = _offset, .good = _good, .bad = _bad,			\
}

const struct ffx_shape_info ffx_shapes[FFX_NR_SHAPES] = {
	[FFX_SHAPE_DEDUPE] = SHAPE(dedupe, offsetof(struct ffx_dedupe, count), 1, 8),
	[FFX_SHAPE_CMSG]   = SHAPE(cmsg, 2 * CMSG_LEN, CMSG_LEN, 2 * CMSG_LEN),
	[FFX_SHAPE_HANDLE] = SHAPE(handle, offsetof(struct ffx_handle, bytes), 8, 64),
	[FFX_SHAPE_SCLP]   = SHAPE(sclp, offsetof(struct ffx_sccb, length), 8, 64),
	[FFX_SHAPE_AUDIT]  = SHAPE(audit, 4, '-', '"'),
	[FFX_SHAPE_EC]     = SHAPE(ec, offsetof(struct ffx_ec_command, insize), 8, 64),
	[FFX_SHAPE_FIB]    = SHAPE(fib, offsetof(struct ffx_fib, size), 8, 64),
	[FFX_SHAPE_VBOX]   = SHAPE(vbox, offsetof(struct ffx_vbox_request, size_out), 16, 64),
};

void ffx_shape_init(enum ffx_shape shape, void *request)
{
	struct ffx_vbox_request *vbox = request;
	uint8_t *bytes = request;

	memset(request, 0, FFX_REQUEST_SIZE);
	switch (shape) {
	case FFX_SHAPE_CMSG:
		for (int i = 0; i < FFX_NR_CMSGS; i++)
			bytes[i * CMSG_LEN] = CMSG_LEN;
		break;
	case FFX_SHAPE_AUDIT:
		memcpy(request, "some-argument", sizeof("some-argument"));
		break;
	case FFX_SHAPE_VBOX:
		vbox->size_in = sizeof(*vbox);
		vbox->version = FFX_VBOX_VERSION;
		break;
	default:
		break;
	}
	bytes[ffx_shapes[shape].offset] = ffx_shapes[shape].good;
}

struct change {
	struct ffx *fx;
	uint8_t *byte;
	uint8_t value;
};

static void *change_at_pause(void *arg)
{
	struct change *change = arg;

	if (ffx_await(change->fx))
		ff_die("the shape did not pause");
	*change->byte = change->value;
	if (ffx_go(change->fx))
		ff_die("cannot resume the shape");
	return NULL;
}

int ffx_shape_race(struct ffx *fx, enum ffx_shape shape)
{
	uint64_t request[FFX_REQUEST_SIZE / 8];
	struct change change = {
		.fx = fx,
		.byte = (uint8_t *)request + ffx_shapes[shape].offset,
		.value = ffx_shapes[shape].bad,
	};
	pthread_t thread;
	int ret;

	ffx_shape_init(shape, request);
	thread = ff_spawn(change_at_pause, &change);
	ret = ioctl(fx->fd, FFX_IOC_SHAPE_PAUSED(shape), request);
	if (ret < 0)
		ret = -errno;
	/* A paused shape pauses even if its check fails, so the thread always ends. */
	pthread_join(thread, NULL);
	return ret;
}
