/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Helpers for the tests of payload, memory limits and unloading. They end the
 * test through ff_die() when they cannot do their work.
 */
#ifndef FIRSTFETCH_SELFTESTS_MEMORY_H
#define FIRSTFETCH_SELFTESTS_MEMORY_H

#include "lib.h"

#define KIB 1024L
#define MIB (1024 * KIB)

/* What a payload call may hold besides its pins. */
#define PAYLOAD_OVERHEAD (64 * KIB)
/* What a thread may keep between calls. */
#define IDLE_BYTES ((ff_is_realtime() ? 8 : 4) * KIB)

/* The least that max_bytes can be. */
#define MIN_MAX_BYTES (256 * KIB)

/* sink.c: somewhere to write to, which checks every byte that arrives */

enum sink_kind {
	SINK_PIPE, SINK_UNIX, SINK_TCP, SINK_TTY, SINK_FUSE, SINK_TMPFS, SINK_9P, SINK_TLS
};

struct sink {
	enum sink_kind kind;
	/* To write to. */
	int fd;
	/* The other end, if a thread serves it. */
	int peer;
	pthread_t thread;
	const char *expected;
	size_t period;
	size_t received;
	bool mismatch;
};

/*
 * The sink expects the @period bytes at @expected, over and over. SINK_9P
 * writes to a file in $FIRSTFETCH_9P_DIR.
 */
void sink_open(struct sink *sink, enum sink_kind kind, const void *expected, size_t period);
void sink_receive(struct sink *sink, const char *bytes, size_t len);
/* Returns how many bytes arrived, or -EBADMSG if one was wrong. */
ssize_t sink_close(struct sink *sink);

/* pattern.c: large sources that take little memory */

/*
 * @size bytes in which neighbouring pages differ. They take little memory
 * however many they are, and are not faulted in.
 */
char *pattern_map(size_t size);

/*
 * Appends one-byte fetches, each from a page of its own, which are more than a
 * call can describe in MIN_MAX_BYTES. The step returns how many succeeded.
 */
#define TOO_MANY (MIN_MAX_BYTES / 16)
struct ffx_step *ffx_too_many(struct ffx *fx);

/* fuse.c: a file system of one file, behind SINK_FUSE */

void fuse_sink_open(struct sink *sink);

/* meter.c: the most memory that the cache holds for a call */

struct meter {
	pthread_t thread;
	pthread_barrier_t started;
	long long floor;
	long long peak;
	bool stop;
};

/* stats/bytes_held, once the bystanders are frozen and the test's other tasks are asleep. */
long long meter_floor(void);
void meter_start(struct meter *meter);
/*
 * The larger of two measures: the peak in the profile of system call @nr, and
 * the highest that stats/bytes_held was seen above where it started.
 */
long long meter_stop(struct meter *meter, long nr);

/* The value of @key, such as "MemFree:", in /proc/meminfo, in bytes. */
long long machine_memory(const char *key);

/* cgroup.c: a memory cgroup */

struct cgroup {
	char root[32];
	char path[80];
};

void cgroup_create(struct cgroup *cgroup);
/* A cgroup within @parent, which must have no tasks. Remove it with cgroup_remove(). */
void cgroup_create_below(struct cgroup *cgroup, const struct cgroup *parent, char name);
/* Like rmdir(), but waits for threads that are still exiting. */
int cgroup_remove(const struct cgroup *cgroup);
void cgroup_destroy(struct cgroup *cgroup);
void cgroup_set(const struct cgroup *cgroup, const char *file, long long value);
/* The value of @key in @file, or the file's only value if @key is NULL. */
long long cgroup_get(const struct cgroup *cgroup, const char *file, const char *key);
/* Moves this process into @cgroup, and back to the root. */
void cgroup_enter(const struct cgroup *cgroup);
void cgroup_leave(const struct cgroup *cgroup);
/* Limits @cgroup to what it has now and @headroom more; 0 lifts the limit. */
void cgroup_squeeze(const struct cgroup *cgroup, long long headroom);
/* Like fork(), with the child in @cgroup. */
pid_t cgroup_fork(const struct cgroup *cgroup);
/*
 * Waits until the kernel memory charged to @cgroup, less what can be reclaimed,
 * lies in [@min, @max], since the statistics lag. Returns its last value.
 */
long long cgroup_await_kernel(const struct cgroup *cgroup, long long min, long long max);

/* racer.c: random calls that fetch, lose a race, and fetch again */

struct racer_tally {
	/* Second reads, by what they gave. */
	long replayed;
	long failed;
	long changed;
	/* Reads and writes that gave bytes that were never in memory. */
	long corrupt;
};

struct racer {
	struct ffx fx;
	struct ff_flipper flipper;
	/* Shared with children, as is the word that the flipper changes. */
	struct racer_tally *tally;
	uint64_t *word;
	char *buf;
	const char *original;
	const char *ballast;
	size_t max_ballast;
	int pipe[2];
	int file;
};

/* Each call first fetches up to @max_ballast other bytes, to use up memory. */
void racer_init(struct racer *racer, size_t max_ballast);
/* Fetches nothing outside the raced calls, so it works when every fetch fails. */
void racer_run(struct racer *racer, unsigned int seed, int calls);
/* Prints the tally and returns it. */
struct racer_tally racer_finish(struct racer *racer);

/* cycles.c: unloading under blocked calls */

struct cycles_result {
	/* The least time that an unload took, in seconds. The others also measure the host. */
	double quickest;
	/* Kernel memory still charged to the tasks once they are all gone. */
	long long leaked;
};

/* Less than the pins or the copies of two cycles. */
#define CYCLES_MAX_LEAKED (256 * KIB)

/*
 * Loads and unloads the module $FIRSTFETCH_CYCLES times, or else @count times.
 * Fails the test unless every blocked call completes with the right bytes.
 */
struct cycles_result cycles_run(int count);

#endif /* FIRSTFETCH_SELFTESTS_MEMORY_H */
