/* SPDX-License-Identifier: GPL-2.0 */
/* Batches whose messages depend on one another, for the tests of sendmmsg(). */
#ifndef FIRSTFETCH_SELFTESTS_BATCH_H
#define FIRSTFETCH_SELFTESTS_BATCH_H

#include <sys/socket.h>

#include "lib.h"

#define BATCH_OLD_LENGTH 77

/*
 * The first two messages both send the first one's msg_len, which the kernel
 * sets in between. The third sends all of this, as bulk payload, and so the
 * header and the iovec of the fourth.
 */
struct knotted_batch {
	struct mmsghdr messages[4];
	struct iovec parts[4];
	char padding[2 * 4096];
};

/* Fills in @batch, sends it on @sock, and returns how many messages went. */
int knotted_send(struct knotted_batch *batch, int sock);
/* Whether @sock has received just what a stock kernel sends. */
bool knotted_arrived(int sock);

#endif /* FIRSTFETCH_SELFTESTS_BATCH_H */
