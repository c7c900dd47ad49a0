// SPDX-License-Identifier: GPL-2.0
/* Random limits and scripts. */
#include <sys/param.h>

#include "random.h"

/* About what is still copied in a tight cgroup. With large pages, even that has a high limit. */
#define MODEST_BYTES (FF_PAGE > 4 * KIB ? 900 * KIB : 64 * KIB)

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

struct limits limits;

static void set_knob(const char *knob, const char *value)
{
	errno = ff_loaded() ? -ff_set(knob, value) : 0;
	if (errno)
		ff_die("cannot set %s to %s", knob, value);
}

static void set_limit(const char *knob, long value)
{
	char text[32];

	snprintf(text, sizeof(text), "%ld", value);
	set_knob(knob, text);
}

void choose_limits(const struct stage *stage, uint64_t *rng, enum temper temper)
{
	limits.max_bytes = PICK(rng, 256 * KIB, 256 * KIB, MIB, 64 * MIB, 64 * MIB);
	limits.buffer_size = PICK(rng, 1024, 4096, 16384, 65536);
	limits.tree_threshold = PICK(rng, 0, 1, 3, 16, 63, 4096);
	limits.zero_copy = PICK(rng, 0, 1, 1);
	limits.pin_threshold = PICK(rng, 1, 512, 4096, 1 << 30);
	limits.pin_limit = PICK(rng, 0, 4096, 4096, MIB);
	limits.headroom = PICK(rng, 0, 0, 512 * KIB);
	limits.detect = temper == CALM && !below(rng, 5);
	limits.profile = !below(rng, 5);

	set_limit("max_bytes", limits.max_bytes);
	set_limit("buffer_size", limits.buffer_size);
	set_limit("tree_threshold", limits.tree_threshold);
	set_limit("zero_copy", limits.zero_copy);
	set_limit("pin_threshold", limits.pin_threshold);
	set_limit("pin_limit", limits.pin_limit);
	set_knob("mode", limits.detect ? "detect" : "enforce");
	set_knob("profile", limits.profile ? "on" : "off");
	cgroup_squeeze(&stage->cgroup, limits.headroom);
}

bool is_payload(const struct ffx_step *step)
{
	return step->op == FFX_PAYLOAD || step->op == FFX_WRITE_FD;
}

bool is_bulk_payload(const struct ffx_step *step)
{
	size_t transfer = step->op == FFX_PAYLOAD && step->arg ? step->arg : step->len;

	return is_payload(step) && limits.zero_copy && transfer >= limits.pin_threshold;
}

bool in_arena(const struct ffx_step *step)
{
	return step->addr - (uintptr_t)arena < ARENA_SIZE;
}

bool is_fetch(const struct ffx_step *step)
{
	return step->op <= FFX_SCATTER || step->op == FFX_WRITE_FD;
}

/* A scatter is taken to cover its gaps. */
static bool overlap(const struct ffx_step *a, const struct ffx_step *b)
{
	long reach_a = a->op == FFX_SCATTER ? (a->arg - 1) * a->stride : 0;
	long reach_b = b->op == FFX_SCATTER ? (b->arg - 1) * b->stride : 0;

	return a->addr + MIN(reach_a, 0) < b->addr + MAX(reach_b, 0) + b->len &&
	       b->addr + MIN(reach_b, 0) < a->addr + MAX(reach_a, 0) + a->len;
}

/* Whether @step, the last of the script, would make it no longer calm. */
static bool disturbs(const struct ffx *fx, const struct ffx_step *step)
{
	for (const struct ffx_step *earlier = fx->script->steps; earlier < step; earlier++) {
		if (!is_fetch(earlier) || !overlap(earlier, step))
			continue;
		if (step->op == FFX_POKE)
			return true;
		if (is_bulk_payload(earlier) && is_fetch(step) && !is_payload(step) && !limits.detect)
			return true;
	}
	return false;
}

static enum ffx_op any_op(uint64_t *rng)
{
	switch (below(rng, 10)) {
	case 0:
	case 1:
		return FFX_POKE;
	case 2:
		return FFX_WRITE_FD;
	default:
		return below(rng, FFX_IRQ + 1);
	}
}

static struct ffx_step *add_scatter(struct ffx *fx, uint64_t *rng, size_t at, size_t max_len)
{
	size_t len = any_size(rng, MIN(max_len, 64));
	size_t stride = any_size(rng, below(rng, 4) ? 128 : 2 * FF_PAGE);
	size_t reach = MIN(MAX_LEN, ARENA_SIZE - at - len);
	size_t count = any_size(rng, MIN(256, 1 + reach / stride));

	if (below(rng, 2))
		return ffx_scatter(fx, arena + at, len, count, stride);
	return ffx_scatter(fx, arena + at + (count - 1) * stride, len, count, -stride);
}

/*
 * Which pages are resident is up to the kernel once a fault has followed an
 * eviction. In a calm script, a read that takes no faults then gets help.
 */
enum residency { RESIDENT, EVICTED, UNCERTAIN };

static struct ffx_step *add_step(struct stage *stage, uint64_t *rng, enum ffx_op op, bool fault_in)
{
	size_t at = window_start + below(rng, window_size);
	size_t len = any_size(rng, MIN(MAX_LEN, 2 * window_size));
	struct ffx *fx = &stage->fx;
	struct ffx_step *step;

	if (op == FFX_GET || op == FFX_GET_NOCHECK || op == FFX_GET_UNSAFE || op == FFX_FRESH_GET)
		len = 1 << below(rng, 4);
	if (op == FFX_IOVEC) {
		len = 16 * any_size(rng, 32);
		at &= below(rng, 4) ? ~7UL : ~0UL;
	}
	at = MIN(at, ARENA_SIZE - len);

	if (fault_in)
		ffx_add(fx, FFX_FAULT_IN, arena + at, len);
	switch (op) {
	case FFX_POKE:
		return ffx_poke(fx, arena + at, &images[below(rng, IMAGES)][at], len);
	case FFX_SCATTER:
		return add_scatter(fx, rng, at, len);
	case FFX_WRITE_FD:
		step = ffx_write_fd(fx, below(rng, 3) ? stage->pipe[1] : stage->file, arena + at, len);
		ffx_reserve(fx, len);
		return step;
	default:
		step = ffx_add(fx, op, arena + at, len);
		if (op == FFX_PAYLOAD && below(rng, 2))
			step->arg = len + any_size(rng, MIB);
		return step;
	}
}

static void add_eviction(struct ffx *fx, size_t first_page, size_t pages)
{
	struct ffx_step *step = ffx_pause(fx);

	step->addr = (uintptr_t)arena + first_page * FF_PAGE;
	step->arg = MIN(pages, ARENA_PAGES - first_page) * FF_PAGE;
}

/* Brings the call to about where copies give way to digests, unless that is far off. */
static void add_ballast(struct ffx *fx, uint64_t *rng)
{
	size_t budget = limits.headroom ? MODEST_BYTES : limits.max_bytes / 4;

	if (budget < MIB && below(rng, 3))
		ffx_ballast(fx, budget + 8 * KIB - below(rng, 24 * KIB));
}

static void choose_window(uint64_t *rng)
{
	size_t size = 32 * any_size(rng, ARENA_SIZE / 32);
	/* Half of the windows lie across a page boundary, where holes begin. */
	size_t start = below(rng, 2) ? below(rng, ARENA_SIZE) :
				       (1 + below(rng, ARENA_PAGES)) * FF_PAGE - size / 2;

	__atomic_store_n(&window_start, MIN(start, ARENA_SIZE - size), __ATOMIC_RELAXED);
	__atomic_store_n(&window_size, size, __ATOMIC_RELAXED);
}

void make_script(struct stage *stage, uint64_t *rng, enum temper temper)
{
	enum residency residency = RESIDENT;
	struct ffx *fx = &stage->fx;

	choose_window(rng);
	ffx_reset(fx);
	add_ballast(fx, rng);
	if (!below(rng, 8)) {
		add_eviction(fx, 0, ARENA_PAGES);
		residency = EVICTED;
	}
	for (size_t steps = 2 + below(rng, MAX_STEPS - 1); steps--;) {
		enum ffx_op op = any_op(rng);
		bool faults = op != FFX_COPY_INATOMIC && (op < FFX_NOFAULT || op > FFX_IRQ);
		bool help = temper == CALM && !faults && residency == UNCERTAIN;
		struct ffx_step *step = add_step(stage, rng, op, help);

		if (temper == CALM && disturbs(fx, step))
			fx->script->nr_steps--;
		else if (faults && residency == EVICTED)
			residency = UNCERTAIN;
		if (!below(rng, 64)) {
			add_eviction(fx, window_start / FF_PAGE, any_size(rng, ARENA_PAGES));
			residency = MAX(residency, EVICTED);
		}
	}
}
