/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CALLS_H
#define CALLS_H

#include <sys/uio.h>

#include "../workload.h"

/* Messages or requests that a batch may leave in flight. */
#define MAX_IN_FLIGHT 64

/**
 * struct call - one kind of system call
 * @name: its name on the command line
 * @open: runs once
 * @prepare: runs before each batch, if it is set
 * @make: makes the call and checks its result; only this is timed
 * @verify: after each batch, if it is set, checks the effect and undoes it
 */
struct call {
	const char *name;
	void (*open)(void);
	void (*prepare)(void);
	void (*make)(void);
	void (*verify)(void);
};

/* Each list ends with an entry that has no name. */
extern const struct call transfer_calls[], message_calls[], aio_calls[], uring_calls[],
	control_calls[], object_calls[], crypto_calls[], netlink_calls[], unmarked_calls[];

/* A batch has @batch calls. Each has @count parts of @size bytes, which make @total. */
extern size_t batch, count, size, total;
/* The parts, which do not touch each other, and their bytes in one piece. */
extern struct iovec *parts;
extern char *expected;
/* Has room for @total bytes. */
extern char *scratch;

void make_parts(void);
void scatter_parts(void);
void verify_parts(void);

/* The two ends of a channel. A file is both. */
extern int sender, receiver;
extern struct sockaddr_in udp_address;

void set_ends(int in, int out);
void open_file(void);
void open_pipe(void);
void open_unix_stream(void);
void open_unix_datagram(void);
void open_tcp(void);
void open_udp(void);
void fill_file(void);
void verify_file(void);
void fill_channel(void);
void drain_channel(void);

#endif /* CALLS_H */
