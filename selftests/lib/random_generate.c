// SPDX-License-Identifier: GPL-2.0
/* Random memory, holes, limits and scripts, and the racing writer. */
#include <sys/mman.h>
#include <sys/param.h>

#include "random.h"

/* A value below @bound, from a linear congruential generator's high bits. */
static size_t below(uint64_t *state, size_t bound)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (*state >> 33) % bound;
}

/* From 1 to @max, with each order of magnitude about as likely as another. */
static size_t any_size(uint64_t *state, size_t max)
{
	size_t bound = 1UL << below(state, 65 - __builtin_clzl(max));

	return 1 + below(state, MIN(bound, max));
}

#define PICK(state, ...) ({					\
	static const long choices[] = { __VA_ARGS__ };		\
	choices[below(state, ARRAY_SIZE(choices))];		\
})

uint8_t *arena;
uint8_t images[IMAGES][ARENA_SIZE];
size_t window_start, window_size = 1;
struct limits limits;

static bool holes[ARENA_PAGES];
static pthread_t writer;
static bool stopping;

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

/* The writer uses a second mapping, which has no holes. */
static void *write_window(void *alias)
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

void start_writer(uint64_t *rng)
{
	void *alias;

	arena = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	alias = mremap(arena, 0, ARENA_SIZE, MREMAP_MAYMOVE);
	if (alias == MAP_FAILED)
		ff_die("cannot map the arena");
	make_images(rng);
	memcpy(arena, images[0], ARENA_SIZE);
	writer = ff_spawn(write_window, alias);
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

static void set_limit(const char *knob, long value)
{
	errno = ff_loaded() ? -ff_set_num(knob, value) : 0;
	if (errno)
		ff_die("cannot set %s to %ld", knob, value);
}

void choose_limits(uint64_t *rng)
{
	limits.max_bytes = PICK(rng, 256 << 10, 256 << 10, 1 << 20, 64 << 20, 64 << 20);
	limits.pin_threshold = PICK(rng, 1, 512, 4096, 1 << 30);
	limits.zero_copy = PICK(rng, 0, 1, 1);
	set_limit("max_bytes", limits.max_bytes);
	set_limit("pin_threshold", limits.pin_threshold);
	set_limit("zero_copy", limits.zero_copy);
	set_limit("buffer_size", PICK(rng, 1024, 4096, 16384, 65536));
	set_limit("tree_threshold", PICK(rng, 0, 1, 3, 16, 63, 4096));
}

static void add_step(struct ffx *fx, uint64_t *rng)
{
	enum ffx_op op = below(rng, 5) ? below(rng, FFX_IRQ + 1) : FFX_POKE;
	size_t at = window_start + below(rng, window_size);
	size_t len = any_size(rng, MIN(MAX_LEN, 2 * window_size));
	size_t count, stride;

	if (op == FFX_GET || op == FFX_GET_NOCHECK || op == FFX_GET_UNSAFE || op == FFX_FRESH_GET)
		len = 1 << below(rng, 4);
	if (op == FFX_IOVEC) {
		len = 16 * any_size(rng, 32);
		at &= below(rng, 4) ? ~7UL : ~0UL;
	}
	at = MIN(at, ARENA_SIZE - len);

	if (op == FFX_POKE) {
		ffx_poke(fx, arena + at, &images[below(rng, IMAGES)][at], len);
	} else if (op == FFX_SCATTER) {
		len = any_size(rng, MIN(len, 64));
		stride = any_size(rng, 128);
		count = any_size(rng, MIN(256, 1 + (ARENA_SIZE - at - len) / stride));
		if (below(rng, 2))
			ffx_scatter(fx, arena + at, len, count, stride);
		else
			ffx_scatter(fx, arena + at + (count - 1) * stride, len, count, -stride);
	} else {
		ffx_add(fx, op, arena + at, len);
	}
}

void make_script(struct ffx *fx, uint64_t *rng)
{
	size_t size = 32 * any_size(rng, ARENA_SIZE / 32);
	/* Half of the windows lie across a page boundary, where holes begin. */
	size_t start = below(rng, 2) ? below(rng, ARENA_SIZE) :
				       (1 + below(rng, ARENA_PAGES)) * FF_PAGE - size / 2;

	__atomic_store_n(&window_start, MIN(start, ARENA_SIZE - size), __ATOMIC_RELAXED);
	__atomic_store_n(&window_size, size, __ATOMIC_RELAXED);
	ffx_reset(fx);
	for (size_t steps = 2 + below(rng, MAX_STEPS - 1); steps--;)
		add_step(fx, rng);
	/* Sometimes the fetches have to fault their pages in. */
	if (!below(rng, 8) && madvise(arena, ARENA_SIZE, MADV_DONTNEED))
		ff_die("madvise");
}
