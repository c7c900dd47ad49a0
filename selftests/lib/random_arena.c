// SPDX-License-Identifier: GPL-2.0
/* Random memory, its holes, and the racing writer. */
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>

#include "random.h"

uint8_t *arena;
uint8_t images[IMAGES][ARENA_SIZE];
size_t window_start, window_size = 1;

/* A second mapping of the arena, which has no holes. */
static uint8_t *alias;
static bool holes[ARENA_PAGES];
static pthread_t writer;
static bool stopping;

unsigned long fuzz_seed(void)
{
	return ff_env("FIRSTFETCH_FUZZ_SEED", ff_env("FIRSTFETCH_FULL_SIZE", 0) ? time(NULL) : 1);
}

/* From a linear congruential generator's high bits. */
size_t below(uint64_t *rng, size_t bound)
{
	*rng = *rng * 6364136223846793005ULL + 1442695040888963407ULL;
	return (*rng >> 33) % bound;
}

/* Some pages are text, with few NULs; some are mostly zero, and make valid iovecs. */
static void make_images(uint64_t *rng)
{
	for (size_t i = 0; i < ARENA_SIZE; i++) {
		bool text = i / FF_PAGE % 4 < 2;

		for (int image = 0; image < IMAGES; image++) {
			bool zero = text ? !below(rng, 200) : i % 8 || below(rng, 8);

			images[image][i] = zero ? 0 : 1 + below(rng, 255);
		}
	}
}

void reset_arena(void)
{
	uint64_t rng = 0;

	if (!arena) {
		arena = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			     -1, 0);
		alias = mremap(arena, 0, ARENA_SIZE, MREMAP_MAYMOVE);
		if (alias == MAP_FAILED)
			ff_die("cannot map the arena");
		make_images(&rng);
	}
	memcpy(alias, images[0], ARENA_SIZE);
}

static void *write_window(void *unused)
{
	uint64_t rng = 0, word;

	while (!__atomic_load_n(&stopping, __ATOMIC_RELAXED)) {
		size_t at = __atomic_load_n(&window_start, __ATOMIC_RELAXED) +
			    below(&rng, __atomic_load_n(&window_size, __ATOMIC_RELAXED));

		at = at % ARENA_SIZE & ~7UL;
		memcpy(&word, &images[below(&rng, IMAGES)][at], sizeof(word));
		__atomic_store_n((uint64_t *)(alias + at), word, __ATOMIC_RELAXED);
	}
	return NULL;
}

void start_writer(void)
{
	writer = ff_spawn(write_window, NULL);
}

void stop_writer(void)
{
	__atomic_store_n(&stopping, true, __ATOMIC_RELAXED);
	pthread_join(writer, NULL);
}

void make_holes(uint64_t *rng)
{
	size_t count = below(rng, 6);

	memset(holes, 0, sizeof(holes));
	if (mprotect(arena, ARENA_SIZE, PROT_READ | PROT_WRITE))
		ff_die("mprotect");
	while (count--) {
		size_t page = below(rng, ARENA_PAGES);

		holes[page] = true;
		if (mprotect(arena + page * FF_PAGE, FF_PAGE, PROT_NONE))
			ff_die("mprotect");
	}
}

size_t readable(size_t at, size_t len)
{
	for (size_t page = at / FF_PAGE; page * FF_PAGE < at + len; page++)
		if (holes[page])
			return MAX(page * FF_PAGE, at) - at;
	return len;
}
