// SPDX-License-Identifier: GPL-2.0
/* Running random scripts, and showing them. */
#include <fcntl.h>
#include <sys/mman.h>

#include "random.h"

#define DATA_SIZE	(MAX_STEPS * (MAX_LEN + 8))
#define POISON		0xa5

static void *evict_at_each_pause(void *arg)
{
	struct ffx *fx = arg;

	for (;;) {
		const struct ffx_step *step;

		if (ffx_await(fx))
			ff_die("cannot wait for a pause");
		step = &fx->script->steps[fx->script->done];
		if (madvise((void *)step->addr, step->arg, MADV_DONTNEED) || ffx_go(fx))
			ff_die("cannot evict pages");
	}
	return NULL;
}

void stage_open(struct stage *stage)
{
	*stage = (struct stage){ .file = memfd_create("random", 0) };
	errno = -ffx_open(&stage->fx, DATA_SIZE);
	if (errno || fallocate(stage->file, 0, 0, DATA_SIZE) || pipe2(stage->pipe, O_NONBLOCK))
		ff_die("cannot set the stage");
	reset_arena();
	ff_spawn(evict_at_each_pause, &stage->fx);
	cgroup_create(&stage->cgroup);
	cgroup_enter(&stage->cgroup);
}

void stage_close(struct stage *stage)
{
	cgroup_leave(&stage->cgroup);
	cgroup_destroy(&stage->cgroup);
}

/* So that no step passes on what an earlier call delivered. */
static void poison(struct ffx *fx)
{
	for (unsigned int i = 0; i < fx->script->nr_steps; i++) {
		const struct ffx_step *step = &fx->script->steps[i];
		size_t end = i + 1 < fx->script->nr_steps ? step[1].data : fx->data_used;

		if (step->op != FFX_POKE)
			memset(ffx_data(fx, step), POISON, end - step->data);
	}
}

static void collect_writes(struct stage *stage)
{
	struct ffx_script *script = stage->fx.script;
	char extra;

	lseek(stage->file, 0, SEEK_SET);
	for (struct ffx_step *step = script->steps; step < script->steps + script->nr_steps; step++) {
		if (step->op != FFX_WRITE_FD || step->ret <= 0)
			continue;
		step->got = step->ret;
		if (read(step->arg == stage->file ? stage->file : stage->pipe[0],
			 ffx_data(&stage->fx, step), step->got) != step->got)
			ff_die("less arrived than was written");
	}
	lseek(stage->file, 0, SEEK_SET);
	/* This also drops the empty page that a failed write leaves, for the next call to add to. */
	if (read(stage->pipe[0], &extra, 1) != -1)
		ff_die("more arrived than was written");
}

void stage_run(struct stage *stage)
{
	int err;

	for (size_t at = 0; at < ARENA_SIZE; at += FF_PAGE)
		if (readable(at, 1))
			__atomic_load_n(&arena[at], __ATOMIC_ACQUIRE);
	poison(&stage->fx);
	if (stage->during_call)
		stage->during_call(true);
	err = ffx_run(&stage->fx);
	if (stage->during_call)
		stage->during_call(false);
	errno = -err;
	if (errno)
		ff_die("cannot run the script");
	collect_writes(stage);
}

static void print_step(const struct ffx_step *step)
{
	if (!in_arena(step))
		ksft_print_msg("  ballast of %llu bytes: ret %lld\n", step->len, step->ret);
	else
		ksft_print_msg("  %s at %#llx, len %llu, arg %llu, stride %lld: ret %lld, got %llu\n",
			       ffx_op_name(step->op), step->addr - (uintptr_t)arena, step->len,
			       step->arg, step->stride, step->ret, step->got);
}

void print_script(const struct ffx *fx, unsigned int steps)
{
	ksft_print_msg("  mode=%s profile=%d max_bytes=%ld buffer_size=%ld tree_threshold=%ld\n",
		       limits.detect ? "detect" : "enforce", limits.profile, limits.max_bytes,
		       limits.buffer_size, limits.tree_threshold);
	ksft_print_msg("  zero_copy=%ld pin_threshold=%ld pin_limit=%ld, cgroup headroom %ld\n",
		       limits.zero_copy, limits.pin_threshold, limits.pin_limit, limits.headroom);
	for (size_t at = 0; at < ARENA_SIZE; at += FF_PAGE)
		if (!readable(at, 1))
			ksft_print_msg("  hole at %#zx\n", at);
	for (unsigned int i = 0; i < steps; i++)
		print_step(&fx->script->steps[i]);
}
