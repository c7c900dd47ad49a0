// SPDX-License-Identifier: GPL-2.0
/* Samples of this process's page faults, read from perf's ring. */
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "traffic.h"

/* Its size divides the ring's, so that no sample wraps. */
struct sample {
	struct perf_event_header header;
	uint64_t address;
};

#define FAULTS (2 * PAGE / sizeof(struct sample))

/* Consumes all samples, and returns whether one was of this address. */
static bool was_sampled(struct perf_event_mmap_page *ring, const void *address)
{
	uint64_t head = load_acquire(&ring->data_head), tail = ring->data_tail;
	bool found = false;

	for (; tail != head; tail += sizeof(struct sample)) {
		struct sample *sample = (void *)ring + ring->data_offset + tail % ring->data_size;

		expect(sample->header.type == PERF_RECORD_SAMPLE);
		found |= sample->address == (uintptr_t)address;
	}
	store_release(&ring->data_tail, tail);
	return found;
}

void perf(void)
{
	struct perf_event_attr event = {
		.size = sizeof(event),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_PAGE_FAULTS,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_ADDR,
	};
	int fd = must(syscall(SYS_perf_event_open, &event, 0, -1, -1, 0));
	struct perf_event_mmap_page *ring = map_shared(fd, 2 * PAGE, 0);

	for (size_t i = 0; i < FAULTS; i++) {
		char *page = map_private(PAGE);

		store_release(page, 1);
		expect(was_sampled(ring, page));
	}
}
