// SPDX-License-Identifier: GPL-2.0
/* Unloading the module while calls sleep on copies, on pins, and inside a fetch. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "memory.h"

#define COPIED_RANGES	128
#define COPIED_LEN	KIB
#define COPIED_SIZE	(2 * COPIED_RANGES * COPIED_LEN)
#define PIPE_SIZE	(128 * KIB)
#define PARAMS		"pin_limit=1M tree_threshold=16"

#define REQUIRE(condition)						\
	do {								\
		if (!(condition))					\
			ff_die("%s:%d: expected %s", __FILE__, __LINE__, #condition); \
	} while (0)

/* Three calls, each asleep in a thread of its own. */
struct sleepers {
	/* Paused between two reads of many ranges. */
	struct ffx copier;
	struct ffx_step *reread;
	char *copied;

	/* In write(), with the first half of its buffer pinned in a full pipe. */
	pthread_t writer;
	int pipe[2];
	ssize_t written;
	const char *payload;

	/* In a page fault half-way through one copy_from_user(). */
	struct ffx faulter;
	struct ffx_step *stalled_read;
	struct ff_stall stall;
	char *stalled;
};

static void sleepers_init(struct sleepers *s)
{
	s->copied = memset(ff_map(COPIED_SIZE), 'a', COPIED_SIZE);
	s->payload = pattern_map(2 * PIPE_SIZE);
	s->stalled = memset(ff_map(2 * FF_PAGE), 'a', 2 * FF_PAGE);

	REQUIRE(!ffx_open(&s->copier, COPIED_SIZE));
	ffx_scatter(&s->copier, s->copied, COPIED_LEN, COPIED_RANGES, 2 * COPIED_LEN);
	ffx_pause(&s->copier);
	s->reread = ffx_scatter(&s->copier, s->copied, COPIED_LEN, COPIED_RANGES, 2 * COPIED_LEN);

	REQUIRE(!ffx_open(&s->faulter, 0));
	s->stalled_read = ffx_add(&s->faulter, FFX_COPY, s->stalled + FF_PAGE / 2, FF_PAGE);

	REQUIRE(!pipe(s->pipe));
	REQUIRE(fcntl(s->pipe[1], F_SETPIPE_SZ, PIPE_SIZE) == PIPE_SIZE);
}

static void *write_payload(void *arg)
{
	struct sleepers *s = arg;

	s->written = write(s->pipe[1], s->payload, 2 * PIPE_SIZE);
	return NULL;
}

static void sleepers_block(struct sleepers *s)
{
	long long pins = ff_stat("pins");
	int queued = 0;

	ffx_start(&s->copier);
	REQUIRE(!ffx_await(&s->copier));

	REQUIRE(!pthread_create(&s->writer, NULL, write_payload, s));
	while (!ioctl(s->pipe[0], FIONREAD, &queued) && queued < PIPE_SIZE)
		usleep(1000);

	REQUIRE(!ff_stall_init(&s->stall, s->stalled + FF_PAGE, FF_PAGE));
	ffx_start(&s->faulter);
	REQUIRE(!ff_stall_await(&s->stall));

	REQUIRE(ff_stat("pins") > pins);
	REQUIRE(ff_stat("bytes_held") >= PIPE_SIZE + COPIED_RANGES * COPIED_LEN);
}

static void sleepers_finish(struct sleepers *s)
{
	static char received[2 * PIPE_SIZE];

	memset(ffx_data(&s->copier, s->reread), 0, COPIED_RANGES * COPIED_LEN);
	REQUIRE(!ffx_go(&s->copier));
	REQUIRE(!ffx_finish(&s->copier));
	REQUIRE(ffx_saw(&s->copier, s->reread, 'a'));

	for (ssize_t at = 0, len; at < sizeof(received); at += len) {
		len = read(s->pipe[0], received + at, sizeof(received) - at);
		REQUIRE(len > 0);
	}
	pthread_join(s->writer, NULL);
	REQUIRE(s->written == sizeof(received));
	REQUIRE(!memcmp(received, s->payload, sizeof(received)));

	REQUIRE(!ff_stall_release(&s->stall, 'a'));
	REQUIRE(!ffx_finish(&s->faulter));
	REQUIRE(ffx_saw(&s->faulter, s->stalled_read, 'a'));
	memset(ffx_data(&s->faulter, s->stalled_read), 0, FF_PAGE);
	ff_stall_destroy(&s->stall);
}

/*
 * One set of calls sleeps through every cycle. Another blocks anew in each, and
 * wakes in turn with no module and with the next one.
 */
static double cycle(int count)
{
	struct sleepers lasting, passing;
	double quickest = FF_PATIENCE;

	sleepers_init(&lasting);
	sleepers_init(&passing);
	REQUIRE(!ff_load(PARAMS));
	sleepers_block(&lasting);
	for (int i = 0; i < count; i++) {
		double start, elapsed;

		sleepers_block(&passing);
		start = ff_now();
		REQUIRE(!ff_unload());
		elapsed = ff_now() - start;
		quickest = MIN(quickest, elapsed);
		REQUIRE(!ff_loaded());

		if (i % 2)
			sleepers_finish(&passing);
		REQUIRE(!ff_load(PARAMS));
		if (!(i % 2))
			sleepers_finish(&passing);
	}
	sleepers_finish(&lasting);
	REQUIRE(!ff_unload());
	return quickest;
}

struct cycles_result cycles_run(int count)
{
	const char *setting = getenv("FIRSTFETCH_CYCLES");
	struct cycles_result result;
	struct cgroup cgroup;
	int report[2];
	pid_t child;

	if (setting) {
		char *end;

		count = strtol(setting, &end, 10);
		errno = EINVAL;
		if (*end || count < 1)
			ff_die("$FIRSTFETCH_CYCLES must be a positive number");
	}
	REQUIRE(!ff_unload());
	REQUIRE(!ff_load_fixture());
	REQUIRE(!pipe(report));

	/* The cgroup shows leaked page references, which kmemleak cannot see. */
	cgroup_create(&cgroup);
	child = cgroup_fork(&cgroup);
	if (!child) {
		double quickest = cycle(count);

		_exit(write(report[1], &quickest, sizeof(quickest)) < 0);
	}
	REQUIRE(!ff_wait(child));
	REQUIRE(read(report[0], &result.quickest, sizeof(result.quickest)) > 0);
	result.leaked = cgroup_await_kernel(&cgroup, 0, CYCLES_MAX_LEAKED);
	cgroup_destroy(&cgroup);

	printf("# %d cycles, quickest unload %.3f s, %lld bytes still charged\n",
	       count, result.quickest, result.leaked);
	fflush(stdout);
	return result;
}
