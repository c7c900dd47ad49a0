// SPDX-License-Identifier: GPL-2.0
/*
 * Random sequences of fetches, under random limits, against a racing writer.
 *
 * The writer only ever stores bytes of three fixed images. Whatever the steps
 * of one call report must then fit a single choice of image for each address,
 * and a step may fail only at a hole, or where the module may refuse it.
 *
 * FIRSTFETCH_FUZZ_SECONDS and FIRSTFETCH_FUZZ_SEED set the length and the seed.
 * The seed fixes the scripts and the limits; the timing of the race is free.
 */
#include <sys/param.h>

#include "lib/harness.h"

#define ARENA_PAGES	64
#define ARENA_SIZE	(ARENA_PAGES * FF_PAGE)
#define IMAGES		3
#define MAX_STEPS	24
#define MAX_LEN		(32 << 10)
#define CALLS_PER_SETUP	32
#define MAX_RW_COUNT	0x7ffff000

static unsigned long from_env(const char *name, unsigned long fallback)
{
	const char *text = getenv(name);
	unsigned long value;
	char *end;

	if (!text)
		return fallback;
	errno = 0;
	value = strtoul(text, &end, 10);
	if (!isdigit(*text) || *end || errno) {
		errno = EINVAL;
		ff_die("%s must be a whole number, not \"%s\"", name, text);
	}
	return value;
}

#define SECONDS	from_env("FIRSTFETCH_FUZZ_SECONDS", 5)
#define SEED	from_env("FIRSTFETCH_FUZZ_SEED", 1)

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

	return 1 + below(state, bound);
}

#define PICK(state, ...) ({					\
	static const long choices[] = { __VA_ARGS__ };		\
	choices[below(state, ARRAY_SIZE(choices))];		\
})

/* The memory */

static uint8_t images[IMAGES][ARENA_SIZE];
static uint8_t *arena;
static bool holes[ARENA_PAGES];
/* The part of the arena that the current call reads, and the writer writes. */
static size_t window_start, window_size = 1;
static bool stop_writer;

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

	while (!__atomic_load_n(&stop_writer, __ATOMIC_RELAXED)) {
		size_t at = __atomic_load_n(&window_start, __ATOMIC_RELAXED) +
			    below(&rng, __atomic_load_n(&window_size, __ATOMIC_RELAXED));

		at = at % ARENA_SIZE & ~7UL;
		memcpy(&word, &images[below(&rng, IMAGES)][at], sizeof(word));
		__atomic_store_n((uint64_t *)(alias + at), word, __ATOMIC_RELAXED);
	}
	return NULL;
}

static void make_holes(uint64_t *rng)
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

/* How many of the @len bytes from offset @at come before a hole. */
static size_t readable(size_t at, size_t len)
{
	for (size_t page = at / FF_PAGE; page * FF_PAGE < at + len; page++)
		if (holes[page])
			return MAX(page * FF_PAGE, at) - at;
	return len;
}

/* The limits */

static struct {
	long max_bytes;
	long pin_threshold;
	long zero_copy;
} limits;

static void set_limit(const char *knob, long value)
{
	errno = ff_loaded() ? -ff_set_num(knob, value) : 0;
	if (errno)
		ff_die("cannot set %s to %ld", knob, value);
}

static void choose_limits(uint64_t *rng)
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

/* The scripts */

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

static void make_script(struct ffx *fx, uint64_t *rng)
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

/* The promise */

#define ANY_IMAGE	(BIT(IMAGES) - 1)
#define BIT(n)		(1U << (n))
/* So far only payload has read the byte, and may have left just an extent. */
#define PAYLOAD_ONLY	BIT(IMAGES)

/* For each address, a mask of the images that its first value can be from; 0 if unread. */
static uint8_t candidates[ARENA_SIZE];

struct call {
	/* An upper bound on the cache that its steps so far can have needed. */
	size_t demand;
	bool has_extents;
	bool refused;
};

static struct {
	unsigned long calls, fetches, rereads, refusals;
} totals;

static uint8_t images_with(size_t at, uint8_t value)
{
	return (images[0][at] == value) | (images[1][at] == value) << 1 |
	       (images[2][at] == value) << 2;
}

static bool narrow(size_t at, uint8_t mask, bool payload)
{
	uint8_t known = candidates[at];

	if (!mask)
		return false;
	if (!known) {
		candidates[at] = mask | (payload ? PAYLOAD_ONLY : 0);
		return true;
	}
	if (payload && known & PAYLOAD_ONLY)
		return true;
	totals.rereads++;
	candidates[at] = known & mask;
	return candidates[at];
}

static bool saw_bytes(size_t at, const uint8_t *bytes, size_t len, bool payload)
{
	for (size_t i = 0; i < len; i++)
		if (!narrow(at + i, images_with(at + i, bytes[i]), payload))
			return false;
	return true;
}

static bool saw_run(size_t at, size_t len, bool zero)
{
	for (size_t i = at; i < at + len; i++)
		if (!narrow(i, images_with(i, 0) ^ (zero ? 0 : ANY_IMAGE), false))
			return false;
	return true;
}

/* check_zeroed_user() does not tell where it stopped, so this narrows nothing. */
static bool may_be_nonzero(size_t at, size_t len)
{
	for (size_t i = at; i < at + len; i++)
		if ((candidates[i] ?: ANY_IMAGE) & ANY_IMAGE & ~images_with(i, 0))
			return true;
	return false;
}

static bool fits_earlier_steps(const struct ffx *fx, const struct ffx_step *step, bool payload)
{
	size_t at = step->addr - (uintptr_t)arena, len = step->len;
	const uint8_t *bytes = ffx_data(fx, step);

	switch (step->op) {
	case FFX_STRNLEN:
		if (step->ret > len)
			return saw_run(at, len, false);
		return !step->ret || (saw_run(at, step->ret - 1, false) &&
				      saw_run(at + step->ret - 1, 1, true));
	case FFX_CHECK_ZEROED:
		if (step->ret == 1)
			return saw_run(at, len, true);
		return step->ret < 0 || may_be_nonzero(at, readable(at, len));
	case FFX_SCATTER:
		for (long i = 0; i < step->ret; i++)
			if (!saw_bytes(at + i * step->stride, bytes + i * len, len, false))
				return false;
		return true;
	case FFX_IOVEC:
		/* At this total it has rewritten the lengths. */
		return step->ret == MAX_RW_COUNT || saw_bytes(at, bytes, step->got, false);
	default:
		return saw_bytes(at, bytes, step->got, payload);
	}
}

enum result { SUCCEEDED, FAILED, FAILED_WITHOUT_CAUSE };

static enum result result_of(const struct ffx_step *step)
{
	size_t at = step->addr - (uintptr_t)arena;
	bool failed;

	switch (step->op) {
	case FFX_STRNLEN:
		failed = !step->ret;
		break;
	case FFX_STRNCPY:
	case FFX_CHECK_ZEROED:
		failed = step->ret < 0;
		break;
	case FFX_SCATTER:
		failed = step->ret < step->arg;
		at += step->ret * step->stride;
		break;
	case FFX_IOVEC:
	case FFX_COPY_INATOMIC:
		/* One validates what it reads; the other takes no faults. */
		return step->got == step->len ? SUCCEEDED : FAILED;
	default:
		failed = step->got < step->len;
	}
	if (!failed)
		return SUCCEEDED;
	return readable(at, step->len) < step->len ? FAILED : FAILED_WITHOUT_CAUSE;
}

/* Returns NULL, or how the step broke the promise. */
static const char *check_step(const struct ffx *fx, const struct ffx_step *step, struct call *call)
{
	size_t ranges = step->op == FFX_SCATTER ? step->arg : 1;
	enum result result = result_of(step);
	bool over_budget, payload;

	call->demand += ranges * (step->len + 64);
	/* Copies get a quarter of max_bytes, and cannot fill every buffer. */
	over_budget = call->demand > limits.max_bytes / 16;
	payload = step->op == FFX_PAYLOAD &&
		  (over_budget || (limits.zero_copy && step->len >= limits.pin_threshold));
	totals.fetches += ranges;

	if (step->ret == -EBADMSG)
		return "its checksum is not that of its bytes";
	if (call->refused && (result == SUCCEEDED || step->got))
		return "it read memory after a refusal";
	if (result == FAILED_WITHOUT_CAUSE) {
		if (!call->has_extents && !over_budget)
			return "it failed, with no hole and within the budget";
		totals.refusals += !call->refused;
		call->refused = true;
	}
	/* An atomic copy cannot allocate, and may have to make do with an extent. */
	call->has_extents |= payload || step->op == FFX_COPY_INATOMIC;
	return fits_earlier_steps(fx, step, payload) ? NULL : "it saw a changed or a wrong byte";
}

static void print_script(const struct ffx *fx, unsigned int steps)
{
	for (const struct ffx_step *step = fx->script->steps; steps--; step++)
		ksft_print_msg("  %s at %#llx, len %llu, arg %llu, stride %lld: ret %lld, got %llu\n",
			       ffx_op_name(step->op), step->addr - (uintptr_t)arena, step->len,
			       step->arg, step->stride, step->ret, step->got);
}

static bool check_call(const struct ffx *fx, bool explain)
{
	/* Steps run on past the window, scattered ones the furthest. */
	size_t start = window_start - MIN(window_start, MAX_LEN);
	size_t end = MIN(window_start + window_size + MAX_LEN + 64, ARENA_SIZE);
	struct call call = {};

	memset(candidates + start, 0, end - start);
	for (unsigned int i = 0; i < fx->script->nr_steps; i++) {
		const struct ffx_step *step = &fx->script->steps[i];
		const char *fault = step->op <= FFX_SCATTER ? check_step(fx, step, &call) : NULL;

		if (!fault)
			continue;
		if (explain) {
			ksft_print_msg("call %lu of seed %lu broke the promise at its last step: %s\n",
				       totals.calls, SEED, fault);
			print_script(fx, i + 1);
		}
		return false;
	}
	return true;
}

FF_CONTROLLED_FIXTURE(random);

/* The control ends at the first broken promise, which shows that the check can see one. */
TEST_F_TIMEOUT(random, sequences, SECONDS + 120)
{
	uint64_t rng = SEED;
	pthread_t writer;
	double deadline;
	bool kept = true;
	struct ffx fx;
	void *alias;

	ASSERT_EQ(0, ffx_open(&fx, MAX_STEPS * MAX_LEN));
	arena = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	alias = mremap(arena, 0, ARENA_SIZE, MREMAP_MAYMOVE);
	ASSERT_NE(MAP_FAILED, alias);
	make_images(&rng);
	memcpy(arena, images[0], ARENA_SIZE);
	writer = ff_spawn(write_window, alias);

	deadline = ff_now() + SECONDS;
	while (kept && (totals.calls < 4 * CALLS_PER_SETUP || ff_now() < deadline)) {
		if (totals.calls++ % CALLS_PER_SETUP == 0) {
			choose_limits(&rng);
			make_holes(&rng);
		}
		make_script(&fx, &rng);
		ASSERT_EQ(0, ffx_run(&fx));
		kept = check_call(&fx, variant->loaded);
	}
	__atomic_store_n(&stop_writer, true, __ATOMIC_RELAXED);
	pthread_join(writer, NULL);

	TH_LOG("seed %lu: %lu calls, %lu fetches, %lu bytes read again, %lu calls refused",
	       SEED, totals.calls, totals.fetches, totals.rereads, totals.refusals);
	ASSERT_EQ(variant->loaded, kept);
	if (variant->loaded) {
		EXPECT_LT(0, ff_stat("changed"));
		EXPECT_LE(totals.refusals, ff_stat("refused"));
	}
}

TEST_HARNESS_MAIN
