// SPDX-License-Identifier: GPL-2.0
/* User space's ends of the ring buffers in ringbuf.bpf.c. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "traffic.h"

/* A round has two records of 16 bytes, so this many wrap a ring of one page. */
#define RING_ROUNDS 200

static int run(struct bpf_object *object, const char *name, int argument)
{
	struct bpf_program *program = bpf_object__find_program_by_name(object, name);
	struct bpf_test_run_opts options = {
		.sz = sizeof(options),
		.ctx_in = &argument,
		.ctx_size_in = sizeof(argument),
	};

	must(bpf_prog_test_run_opts(bpf_program__fd(program), &options));
	return options.retval;
}

static int check_record(void *round, void *record, size_t size)
{
	expect(size == sizeof(int) && *(int *)record == *(int *)round);
	return 0;
}

void bpf_ringbuf(void)
{
	struct bpf_object *object = load_bpf("ringbuf.bpf.o");
	int map = bpf_object__find_map_fd_by_name(object, "to_user"), round = 0;
	struct ring_buffer *ring = ring_buffer__new(map, check_record, &round, NULL);

	expect(ring);
	for (; round < RING_ROUNDS; round++) {
		expect(run(object, "produce", round) == 0);
		expect(ring_buffer__poll(ring, 0) == 2);
	}
}

static void submit(struct user_ring_buffer *ring, int value)
{
	int *record = user_ring_buffer__reserve(ring, sizeof(value));

	expect(record);
	*record = value;
	user_ring_buffer__submit(ring, record);
}

void bpf_user_ringbuf(void)
{
	struct bpf_object *object = load_bpf("ringbuf.bpf.o");
	int map = bpf_object__find_map_fd_by_name(object, "from_user");
	struct user_ring_buffer *ring = user_ring_buffer__new(map, NULL);

	expect(ring);
	for (int round = 0; round < RING_ROUNDS; round++) {
		submit(ring, round);
		submit(ring, 1000);
		expect(run(object, "consume", 0) == round + 1000);
	}
}
