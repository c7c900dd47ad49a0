/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Random calls: making them up, running them, and judging their results, either
 * by the promise (with a writer) or by a run without the module (with none).
 */
#ifndef FIRSTFETCH_SELFTESTS_RANDOM_H
#define FIRSTFETCH_SELFTESTS_RANDOM_H

#include "memory.h"

#define ARENA_PAGES	64
#define ARENA_SIZE	(ARENA_PAGES * FF_PAGE)
#define IMAGES		3
#define MAX_STEPS	24
#define MAX_LEN		(32 << 10)

/* The least time that a test goes on for, in seconds. */
#define FUZZ_SECONDS	ff_env("FIRSTFETCH_FUZZ_SECONDS", 5)

/* random_arena.c */

/* The memory that scripts read. Each byte always equals that of one of the images. */
extern uint8_t *arena;
extern uint8_t images[IMAGES][ARENA_SIZE];
/* Where the current script's steps start, and where the writer writes. */
extern size_t window_start, window_size;

/* $FIRSTFETCH_FUZZ_SEED. Without it, a new one at full size and otherwise always the same. */
unsigned long fuzz_seed(void);
/* A value below @bound. */
size_t below(uint64_t *rng, size_t bound);
/* Maps the arena if need be, and fills it with the first image. */
void reset_arena(void);
/* Starts the thread that keeps rewriting the window. */
void start_writer(void);
void stop_writer(void);
void make_holes(uint64_t *rng);
/* How many of the @len bytes from offset @at come before a hole. */
size_t readable(size_t at, size_t len);

/* random_run.c */

/* What calls run with. Opening it moves this process into the cgroup. */
struct stage {
	struct ffx fx;
	struct cgroup cgroup;
	/* For FFX_WRITE_FD. */
	int pipe[2];
	int file;
	/* If not NULL, called just before each call and just after it. */
	void (*during_call)(bool during);
};

void stage_open(struct stage *stage);
void stage_close(struct stage *stage);
/*
 * Runs the script on a resident arena. A pause evicts the ->arg bytes at its
 * ->addr, and what a step wrote to a descriptor counts as what it delivered.
 */
void stage_run(struct stage *stage);
/* Prints the limits and the first @steps steps. */
void print_script(const struct ffx *fx, unsigned int steps);

/* random_generate.c */

/*
 * A RACY script overwrites what it has fetched. A CALM one has results that
 * depend on nothing but the seed, and keeps clear of the exceptions to
 * transparency: it does not interpret bulk payload or go past max_bytes.
 */
enum temper { RACY, CALM };

struct limits {
	long max_bytes;
	long buffer_size;
	long tree_threshold;
	long zero_copy;
	long pin_threshold;
	long pin_limit;
	/* What the cgroup has to spare, or 0 if it has no limit. */
	long headroom;
	bool detect;
	/* The profile is on, which sends every fetch down the engine's longest path. */
	bool profile;
};

extern struct limits limits;

void choose_limits(const struct stage *stage, uint64_t *rng, enum temper temper);
void make_script(struct stage *stage, uint64_t *rng, enum temper temper);
/* Whether the promise applies to @step. */
bool is_fetch(const struct ffx_step *step);
bool is_payload(const struct ffx_step *step);
/* Whether the module may keep just the extent of what @step reads. */
bool is_bulk_payload(const struct ffx_step *step);
/* Ballast is not. */
bool in_arena(const struct ffx_step *step);

/* random_check.c */

struct totals {
	unsigned long fetches, rereads, refusals;
	/* Bytes that small payload read where bulk payload had been. */
	unsigned long small_over_bulk;
};

extern struct totals totals;

/* Whether the script's results keep the promise. If not, and asked to, prints why. */
bool check_call(const struct ffx *fx, bool explain);

/* random_compare.c */

struct comparison {
	unsigned long calls, steps;
	/* Calls that failed a step for want of memory, if that is allowed. */
	unsigned long starved;
	/* Of the module's counters. The first is for digests that only a tight cgroup explains. */
	long long squeezed, digests, extents, pins, trees, double_fetches, changed, refused;
	/* If not NULL, called after each load to make allocations fail. Steps may then fail too. */
	void (*starve)(void);
};

/*
 * Makes rounds of calm calls, each without the module and then with it, for
 * FUZZ_SECONDS. Stops at the first result that differs, and explains it.
 */
bool compare_calls(struct stage *stage, struct comparison *comparison);

#endif /* FIRSTFETCH_SELFTESTS_RANDOM_H */
