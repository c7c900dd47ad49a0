// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "batch.h"

static const char last[] = "last";

int knotted_send(struct knotted_batch *batch, int sock)
{
	batch->parts[0] = (struct iovec){ &batch->messages[0].msg_len, sizeof(int) };
	batch->parts[1] = batch->parts[0];
	batch->parts[2] = (struct iovec){ batch, sizeof(*batch) };
	batch->parts[3] = (struct iovec){ (void *)last, sizeof(last) };
	for (int i = 0; i < 4; i++)
		batch->messages[i] = (struct mmsghdr){
			{ .msg_iov = &batch->parts[i], .msg_iovlen = 1 }, BATCH_OLD_LENGTH
		};
	return sendmmsg(sock, batch->messages, 4, 0);
}

bool knotted_arrived(int sock)
{
	static struct knotted_batch sent;
	char text[sizeof(last)];
	int lengths[2] = {};

	recv(sock, &lengths[0], sizeof(int), MSG_DONTWAIT);
	recv(sock, &lengths[1], sizeof(int), MSG_DONTWAIT);
	return lengths[0] == BATCH_OLD_LENGTH && lengths[1] == sizeof(int) &&
	       recv(sock, &sent, sizeof(sent), MSG_DONTWAIT) == sizeof(sent) &&
	       sent.messages[1].msg_len == sizeof(int) &&
	       recv(sock, text, sizeof(text), MSG_DONTWAIT) == sizeof(text) && !strcmp(text, last);
}
