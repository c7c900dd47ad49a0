// SPDX-License-Identifier: GPL-2.0
/*
 * Times one kind of system call, and prints a "cost=" line for each run.
 *
 * The clock runs only around a batch of calls. Reading what they sent, reaping
 * their requests and checking their effect come between the batches, where they
 * cannot dilute the overhead.
 *
 * With EVENTS in the environment it prints nothing, and marks each call for the
 * QEMU plugin instead.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../plugin/marker.h"
#include "calls.h"

#define BATCHES_PER_RUN 4

size_t batch, count, size, total;

static const struct call *const lists[] = {
	transfer_calls, message_calls, aio_calls, uring_calls,
	control_calls, object_calls, crypto_calls, netlink_calls, unmarked_calls, NULL,
};

static const struct call *find_call(const char *name)
{
	for (const struct call *const *list = lists; *list; list++)
		for (const struct call *call = *list; call->name; call++)
			if (!strcmp(call->name, name))
				return call;
	errx(2, "no such call: %s", name);
}

static uint64_t cost_of_clock(void)
{
	uint64_t least = UINT64_MAX;

	for (int i = 0; i < 16; i++) {
		uint64_t start = now_ns(), cost = now_ns() - start;

		if (cost < least)
			least = cost;
	}
	return least;
}

static uint64_t time_batch(const struct call *call)
{
	uint64_t start, elapsed;

	if (call->prepare)
		call->prepare();
	start = now_ns();
	for (size_t i = 0; i < batch; i++)
		call->make();
	elapsed = now_ns() - start;
	if (call->verify)
		call->verify();
	return elapsed;
}

static double time_run(const struct call *call)
{
	unsigned long batches = BATCHES_PER_RUN * setting("SCALE");
	double clock = cost_of_clock(), sum = 0;

	for (unsigned long i = 0; i < batches; i++)
		sum += time_batch(call) - clock;
	return sum / (batches * batch);
}

static void print_costs(const struct call *call)
{
	struct span span;

	/* The first run warms up. */
	time_run(call);
	span = begin_span();
	for (unsigned long runs = setting("RUNS"); runs; runs--)
		printf("cost=%.5f\n", time_run(call));
	print_span(span);
}

static void mark_batch(const struct call *call)
{
	if (call->prepare)
		call->prepare();
	for (size_t i = 0; i < batch; i++) {
		mark(MARKER_BEGIN);
		call->make();
		mark(MARKER_END);
	}
	mark(MARKER_REPORT);
	if (call->verify)
		call->verify();
}

static void mark_calls(const struct call *call)
{
	mark(MARKER_WATCH);
	/* This warms up, and lets the plugin start to watch. */
	time_batch(call);
	for (unsigned long runs = setting("RUNS"); runs; runs--)
		mark_batch(call);
}

int main(int argc, char **argv)
{
	const struct call *call;

	if (argc != 5)
		errx(2, "usage: call NAME BATCH PARTS BYTES");
	call = find_call(argv[1]);
	batch = parse_count(argv[2]);
	count = parse_count(argv[3]);
	size = parse_count(argv[4]);
	check(!__builtin_mul_overflow(count, size, &total));
	make_parts();
	call->open();
	if (getenv("EVENTS"))
		mark_calls(call);
	else
		print_costs(call);
	return 0;
}
