// SPDX-License-Identifier: GPL-2.0
/* The same calm calls without the module and with it must give the same results. */
#include <sys/param.h>

#include "random.h"

#define MIN_ROUNDS	3
#define SETUPS		32
#define CALLS_PER_SETUP	8

struct result {
	long long ret;
	size_t got;
	uint64_t hash;
};

/* A script has ballast, and an eviction and a fault-in for each step at most. */
static struct result stock[SETUPS][CALLS_PER_SETUP][3 * MAX_STEPS + 2];

static uint64_t hash_bytes(const uint8_t *bytes, size_t len)
{
	uint64_t hash = len;

	for (size_t i = 0; i < len; i++)
		hash = (hash ^ bytes[i]) * 0x100000001b3ULL;
	return hash;
}

static bool zeroes_the_rest(enum ffx_op op)
{
	return op == FFX_COPY || op == FFX_PAYLOAD || op == FFX_FRESH || op == FFX_GET ||
	       op == FFX_FRESH_GET || op == FFX_GET_NOCHECK;
}

/* All that @step tells its caller, less what the primitive leaves unspecified. */
static struct result result_of(const struct ffx *fx, const struct ffx_step *step)
{
	struct result result = { step->ret, step->got };

	/* "Too long" is any value above the limit. */
	if (step->op == FFX_STRNLEN)
		result.ret = MIN(step->ret, step->len + 1);
	if (ffx_is_partial(step->op)) {
		size_t room = readable(step->addr - (uintptr_t)arena, step->len);

		/* It may give up short of a fault. What it returned says no more than @got. */
		if (step->got <= room)
			result.got = MIN(step->got, ffx_least(step, room));
		result.ret = result.got;
	}
	result.hash = hash_bytes(ffx_data(fx, step), result.got);
	if (zeroes_the_rest(step->op))
		result.hash ^= ff_all(ffx_data(fx, step) + step->got, 0, step->len - step->got);
	return result;
}

/* Whether @step came up short of @expected, and is right as far as it goes. */
static bool fell_short(const struct ffx *fx, const struct ffx_step *step, struct result expected)
{
	size_t piece = step->op == FFX_SCATTER ? step->len : step->got;

	if (step->op == FFX_STRNLEN)
		return !step->ret;
	/* No calm script writes to what it has fetched. */
	for (long i = 0; i * piece < step->got; i++)
		if (memcmp(ffx_data(fx, step) + i * piece, (char *)step->addr + i * step->stride, piece))
			return false;
	return step->ret == -EFAULT || step->got < expected.got;
}

static bool matches_stock(const struct ffx *fx, const struct result *expected, bool refused,
			  struct comparison *comparison)
{
	for (unsigned int i = 0; i < fx->script->nr_steps; i++, comparison->steps++) {
		const struct ffx_step *step = &fx->script->steps[i];
		struct result result = result_of(fx, step);

		if (!memcmp(&result, &expected[i], sizeof(result)))
			continue;
		/* An atomic copy that finds no memory ends short, and is not refused. */
		if (comparison->starve && (refused || step->op == FFX_COPY_INATOMIC) &&
		    (step->op == FFX_FAULT_IN || fell_short(fx, step, expected[i]))) {
			comparison->starved++;
			return true;
		}
		print_script(fx, i + 1);
		ksft_print_msg("without the module the last step gave ret %lld, got %zu, and %s bytes\n",
			       expected[i].ret, expected[i].got,
			       result.hash == expected[i].hash ? "the same" : "other");
		return false;
	}
	return true;
}

static void record_setup(struct stage *stage, uint64_t *rng, int setup)
{
	const struct ffx_script *script = stage->fx.script;

	for (int call = 0; call < CALLS_PER_SETUP; call++) {
		make_script(stage, rng, CALM);
		stage_run(stage);
		for (unsigned int i = 0; i < script->nr_steps; i++)
			stock[setup][call][i] = result_of(&stage->fx, &script->steps[i]);
	}
}

static bool compare_setup(struct stage *stage, uint64_t *rng, int setup,
			  struct comparison *comparison)
{
	for (int call = 0; call < CALLS_PER_SETUP; call++, comparison->calls++) {
		long long refusals = comparison->starve ? -ff_stat("refused") : 0;

		make_script(stage, rng, CALM);
		stage_run(stage);
		refusals += comparison->starve ? ff_stat("refused") : 0;
		if (!matches_stock(&stage->fx, stock[setup][call], refusals, comparison))
			return false;
	}
	return true;
}

static void add_counters(struct comparison *comparison)
{
	comparison->digests += ff_stat("digests");
	comparison->extents += ff_stat("extents") - ff_stat("digests");
	comparison->pins += ff_stat("pins");
	comparison->trees += ff_stat("tree_conversions");
	comparison->double_fetches += ff_stat("double_fetches");
	comparison->changed += ff_stat("changed");
	comparison->refused += ff_stat("refused");
}

static uint64_t begin_pass(struct stage *stage, unsigned long seed, bool loaded)
{
	/* Loading takes more memory than a tight cgroup has. */
	cgroup_squeeze(&stage->cgroup, 0);
	errno = -(loaded ? ff_load(NULL) : ff_unload());
	if (errno)
		ff_die("cannot load or unload the module");
	reset_arena();
	return seed;
}

static bool compare_round(struct stage *stage, unsigned long seed, struct comparison *comparison)
{
	uint64_t rng = begin_pass(stage, seed, false);

	for (int setup = 0; setup < SETUPS; setup++) {
		choose_limits(stage, &rng, CALM);
		make_holes(&rng);
		record_setup(stage, &rng, setup);
	}

	rng = begin_pass(stage, seed, true);
	if (comparison->starve)
		comparison->starve();
	for (int setup = 0; setup < SETUPS; setup++) {
		long long digests = ff_stat("digests");

		choose_limits(stage, &rng, CALM);
		make_holes(&rng);
		if (!compare_setup(stage, &rng, setup, comparison))
			return false;
		if (limits.headroom && limits.max_bytes > MIB)
			comparison->squeezed += ff_stat("digests") - digests;
	}
	add_counters(comparison);
	return true;
}

/* Few calls need a buffer that they cannot do without, so it may take more rounds to starve one. */
static bool none_starved(const struct comparison *comparison)
{
	return comparison->starve && !comparison->starved;
}

bool compare_calls(struct stage *stage, struct comparison *comparison)
{
	double deadline = ff_now() + FUZZ_SECONDS;
	unsigned long seed = fuzz_seed();

	ksft_print_msg("seed %lu\n", seed);
	for (int round = 0; round < MIN_ROUNDS || ff_now() < deadline || none_starved(comparison);
	     round++) {
		if (!compare_round(stage, seed + round, comparison)) {
			ksft_print_msg("FIRSTFETCH_FUZZ_SEED=%lu starts with this round\n", seed + round);
			return false;
		}
	}
	ksft_print_msg("%lu calls, %lu steps, %lld double fetches, %lu calls starved\n",
		       comparison->calls, comparison->steps, comparison->double_fetches,
		       comparison->starved);
	ksft_print_msg("%lld digests (%lld under pressure), %lld extents, %lld pins, %lld trees\n",
		       comparison->digests, comparison->squeezed, comparison->extents,
		       comparison->pins, comparison->trees);
	return true;
}
