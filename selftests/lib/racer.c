// SPDX-License-Identifier: GPL-2.0
/*
 * Calls that are certain to lose a race: between two reads, the call itself
 * overwrites the buffer, and another thread keeps flipping a word. Any read may
 * fail, since these run while memory is short. What it delivers is still judged.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "memory.h"

#define NR_RANGES	4
#define SLOT_SIZE	(4 * FF_PAGE)
#define MAX_LEN		(3 * FF_PAGE)
#define BUF_SIZE	(NR_RANGES * SLOT_SIZE)
#define NEW_BYTE	0x5a

static void *map_shared(size_t size)
{
	void *map = mmap(NULL, size, PROT_READ | PROT_WRITE,
			 MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (map == MAP_FAILED)
		ff_die("cannot map shared memory");
	return map;
}

void racer_init(struct racer *racer, size_t max_ballast)
{
	*racer = (struct racer){
		.tally = map_shared(sizeof(*racer->tally)),
		.word = map_shared(sizeof(*racer->word)),
		.buf = map_shared(BUF_SIZE),
		.original = pattern_map(BUF_SIZE),
		.ballast = ff_map(max_ballast),
		.max_ballast = max_ballast,
		.file = memfd_create("racer", 0),
	};
	errno = -ffx_open(&racer->fx, max_ballast + 4 * BUF_SIZE);
	if (errno || fallocate(racer->file, 0, 0, BUF_SIZE) || pipe2(racer->pipe, O_NONBLOCK))
		ff_die("cannot set up the racer");
	ff_flipper_start(&racer->flipper, racer->word, sizeof(*racer->word), 0, ~0ULL);
}

struct racer_tally racer_finish(struct racer *racer)
{
	struct racer_tally tally = *racer->tally;

	ff_flipper_stop(&racer->flipper);
	ffx_close(&racer->fx);
	printf("# second reads: %ld replayed, %ld failed, %ld changed; %ld corrupt\n",
	       tally.replayed, tally.failed, tally.changed, tally.corrupt);
	fflush(stdout);
	return tally;
}

static struct ffx_step *add_first_read(struct racer *racer, int slot, bool use_pipe,
				       unsigned int *seed)
{
	static const enum ffx_op copies[] = { FFX_COPY, FFX_COPY_INATOMIC, FFX_ITER, FFX_PAYLOAD };
	char *addr = racer->buf + slot * SLOT_SIZE + rand_r(seed) % FF_PAGE;
	size_t len = 1 + rand_r(seed) % (rand_r(seed) % 2 ? MAX_LEN : 256);

	switch (rand_r(seed) % 4) {
	case 0:
		return ffx_write_fd(&racer->fx, use_pipe ? racer->pipe[1] : racer->file, addr, len);
	case 1:
		return ffx_write_fd(&racer->fx, racer->file, addr, len);
	default:
		return ffx_add(&racer->fx, copies[rand_r(seed) % 4], addr, len);
	}
}

/* Returns how many bytes the first read delivered. */
static size_t judge_first(struct racer *racer, const struct ffx_step *step, const char *original)
{
	const void *seen = ffx_data(&racer->fx, step);
	size_t len = step->got;
	char written[MAX_LEN];

	if (step->op == FFX_WRITE_FD) {
		len = MAX(step->ret, 0);
		seen = written;
		if (read(step->arg == racer->file ? racer->file : racer->pipe[0],
			 written, len) != len)
			racer->tally->corrupt++;
	}
	if (memcmp(seen, original, len))
		racer->tally->corrupt++;
	return len;
}

static void judge(struct racer *racer, const struct ffx_step *first, const struct ffx_step *second)
{
	const char *original = racer->original + (first->addr - (uintptr_t)racer->buf);
	const char *seen = (const char *)ffx_data(&racer->fx, second);
	size_t fetched = judge_first(racer, first, original);

	for (size_t i = 0; i < second->got; i++) {
		if (seen[i] != original[i] && seen[i] != NEW_BYTE) {
			racer->tally->corrupt++;
			return;
		}
	}
	if (memcmp(seen, original, MIN(fetched, second->got)))
		racer->tally->changed++;
	else if (fetched == first->len && second->got == second->len)
		racer->tally->replayed++;
	else
		racer->tally->failed++;
}

static void race(struct racer *racer, unsigned int *seed)
{
	struct ffx_step *first[NR_RANGES], *second[NR_RANGES], *word[2];
	struct ffx *fx = &racer->fx;
	bool ballast = rand_r(seed) % 2;

	memcpy(racer->buf, racer->original, BUF_SIZE);
	ffx_reset(fx);
	word[0] = ffx_add(fx, FFX_GET, racer->word, sizeof(*racer->word));
	if (ballast)
		ffx_add(fx, FFX_COPY, racer->ballast, 1 + rand_r(seed) % racer->max_ballast);
	/* A pipe needs pages of its own, and in a full cgroup would call the OOM killer. */
	for (int i = 0; i < NR_RANGES; i++)
		first[i] = add_first_read(racer, i, !ballast, seed);
	ffx_fill(fx, racer->buf, NEW_BYTE, BUF_SIZE);
	word[1] = ffx_add(fx, FFX_COPY, racer->word, sizeof(*racer->word));
	for (int i = 0; i < NR_RANGES; i++)
		second[i] = ffx_add(fx, FFX_COPY, (void *)first[i]->addr, first[i]->len);

	lseek(racer->file, 0, SEEK_SET);
	errno = -ffx_run(fx);
	if (errno)
		ff_die("cannot run the script");
	lseek(racer->file, 0, SEEK_SET);

	for (int i = 0; i < NR_RANGES; i++)
		judge(racer, first[i], second[i]);
	if (memcmp(ffx_data(fx, word[0]), ffx_data(fx, word[1]), MIN(word[0]->got, word[1]->got)))
		racer->tally->changed++;
}

void racer_run(struct racer *racer, unsigned int seed, int calls)
{
	while (calls--)
		race(racer, &seed);
}
