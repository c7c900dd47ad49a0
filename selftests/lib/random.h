/* SPDX-License-Identifier: GPL-2.0 */
/* The two halves of random_test: making up calls, and judging their results. */
#ifndef FIRSTFETCH_SELFTESTS_RANDOM_H
#define FIRSTFETCH_SELFTESTS_RANDOM_H

#include "lib.h"

#define ARENA_PAGES	64
#define ARENA_SIZE	(ARENA_PAGES * FF_PAGE)
#define IMAGES		3
#define MAX_STEPS	24
#define MAX_LEN		(32 << 10)

/* generate.c */

/* The memory that scripts read. Each byte always equals that of one of the images. */
extern uint8_t *arena;
extern uint8_t images[IMAGES][ARENA_SIZE];
/* Where the current script's steps start, and where the writer writes. */
extern size_t window_start, window_size;

/* The knobs that decide whether a fetch may be refused. */
struct limits {
	long max_bytes;
	long pin_threshold;
	long zero_copy;
};

extern struct limits limits;

/* Maps the arena, and starts the thread that keeps rewriting it. */
void start_writer(uint64_t *rng);
void stop_writer(void);
void make_holes(uint64_t *rng);
void choose_limits(uint64_t *rng);
void make_script(struct ffx *fx, uint64_t *rng);
/* How many of the @len bytes from offset @at come before a hole. */
size_t readable(size_t at, size_t len);

/* check.c */

struct totals {
	unsigned long fetches, rereads, refusals;
};

extern struct totals totals;

/* Whether the script's results keep the promise. If not, and asked to, prints why. */
bool check_call(const struct ffx *fx, bool explain);

#endif /* FIRSTFETCH_SELFTESTS_RANDOM_H */
