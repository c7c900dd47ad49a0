/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A process for the test to supervise. Its one filtered call is a pwrite() to
 * a memfd, so that the file shows which bytes the kernel saw.
 */
#ifndef FIRSTFETCH_SELFTESTS_INSPECT_TARGET_H
#define FIRSTFETCH_SELFTESTS_INSPECT_TARGET_H

#include <firstfetch/seccomp_fetch.h>

#include "lib/lib.h"

#define TARGET_MEMORY	(SECCOMP_FETCH_MAX + 4 * FF_PAGE)
#define TARGET_LEN	16
#define NOBODY		65534

struct target_options {
	size_t len;		/* of the write; TARGET_LEN if 0 */
	unsigned int repeats;	/* further calls after the first */
	bool stalled;		/* write from stall.addr, not from memory */
	bool sibling;		/* add a process that calls on SIGUSR2 */
	bool restart;		/* SA_RESTART on the SIGUSR1 handler */
	bool killable;		/* SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV */
	bool nobody;		/* run as NOBODY */
	bool undumpable;
	/* In place of pwrite(): call @nr, which @send makes with @fd. */
	long nr;
	int fd;
	ssize_t (*send)(int fd, const void *source, size_t len);
};

/* Lives in shared memory. The target also shares the test's descriptors. */
struct target {
	pid_t pid;
	pid_t sibling;
	int listener;
	int file;
	/* TARGET_MEMORY shared bytes, at first all 'a', then an inaccessible page. */
	char *memory;
	/* One page of shared memory, which stalls the target only. */
	struct ff_stall stall;
	/* The notification that was received last. */
	__u64 id;
	bool ready;
};

/* Returns once the first call has been received. */
struct target *target_start(struct target_options options);
void target_receive(struct target *t);
/* These three return what the ioctl does, or a negative errno. */
long target_ioctl(struct target *t, unsigned long command, void *arg);
long target_fetch(struct target *t, const void *addr, void *buf, size_t len, __u32 flags);
/* Fails the call with @error, or lets it continue if that is 0. */
long target_answer(struct target *t, int error);
/* Lets the call continue, and reaps the target. Returns its call's errno, or 0. */
int target_finish(struct target *t);
/* Discards the page that ff_stall_release() has filled. */
void target_stall_again(struct target *t);
/* Whether the file holds @len times @byte at @offset. */
bool target_wrote(struct target *t, size_t offset, int byte, size_t len);

/* A fetch of the stalled page, made by another thread. */
struct pending_fetch {
	struct target *target;
	pthread_t thread;
	pid_t tid;
	long result;
	char buf[TARGET_LEN];
};

/* Returns once the target is stalled and the thread waits for it. */
void pending_start(struct pending_fetch *fetch, struct target *t);
/* Sends the thread a signal whose handler lacks SA_RESTART. */
void pending_interrupt(struct pending_fetch *fetch);
long pending_finish(struct pending_fetch *fetch);

#endif /* FIRSTFETCH_SELFTESTS_INSPECT_TARGET_H */
