// SPDX-License-Identifier: GPL-2.0
/*
 * perf samples the user stack from wherever it finds the task. A sample shows
 * memory as it is, and leaves the interrupted call's cache alone.
 * Built for 32 bits too, whose call chains have a walker of their own.
 */
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "lib/harness.h"

#define RING_SIZE	(64 * FF_PAGE)
#define OLD_CALLER	0x11111111UL
#define NEW_CALLER	0x22222222UL

/* Samples this thread's user call chain, or its stack. The ring stops recording once full. */
static struct perf_event_mmap_page *start_sampling(uint64_t event, uint64_t period, uint64_t what)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = event,
		.sample_period = period,
		.sample_type = what,
		.sample_stack_user = 2048,
		.exclude_callchain_kernel = 1,
	};
	int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	void *ring = mmap(NULL, FF_PAGE + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (fd < 0 || ring == MAP_FAILED)
		ff_die("cannot open a perf event");
	return ring;
}

static struct perf_event_mmap_page *sample_switches(uint64_t what)
{
	return start_sampling(PERF_COUNT_SW_CONTEXT_SWITCHES, 1, what);
}

static unsigned int samples_with(struct perf_event_mmap_page *ring, uint64_t caller)
{
	const uint64_t *words = (uint64_t *)((char *)ring + ring->data_offset);
	size_t count = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE) / sizeof(*words);
	unsigned int found = 0;

	for (size_t i = 0; i < count; i++)
		found += words[i] == caller;
	return found;
}

/* Runs the script with the frame pointer at @frame. */
static long run_in_frame(struct ffx *fx, struct ff_frame *frame)
{
	return ff_syscall_in_frame(SYS_ioctl, fx->fd, FFX_IOC_RUN, frame);
}

static const struct ff_frame new_frame = { .caller = NEW_CALLER };

static unsigned long caller_seen(const struct ffx *fx, const struct ffx_step *step)
{
	return step->got ? ((struct ff_frame *)ffx_data(fx, step))->caller : 0;
}

FF_CONTROLLED_FIXTURE(perf);

/* A context switch is sampled in task context, not in an interrupt. */
TEST_F(perf, sample_in_task_context_is_fresh)
{
	struct perf_event_mmap_page *ring = sample_switches(PERF_SAMPLE_CALLCHAIN);
	struct ff_frame frame = { .caller = OLD_CALLER };
	struct ffx *fx = &self->fx;
	struct ffx_step *second;

	ffx_add(fx, FFX_COPY, &frame, sizeof(frame));
	ffx_poke(fx, &frame, &new_frame, sizeof(frame));
	ffx_sleep(fx, 50000);
	second = ffx_add(fx, FFX_COPY, &frame, sizeof(frame));
	ASSERT_EQ(0, run_in_frame(fx, &frame));
	EXPECT_LT(0, samples_with(ring, NEW_CALLER));
	EXPECT_EQ(variant->loaded ? OLD_CALLER : NEW_CALLER, caller_seen(fx, second));
}

TEST_F(perf, sample_records_nothing)
{
	struct perf_event_mmap_page *ring = sample_switches(PERF_SAMPLE_CALLCHAIN);
	struct ff_frame frame = { .caller = OLD_CALLER };
	const struct ff_frame other = { .next = (void *)self->buf, .caller = NEW_CALLER };
	struct ffx *fx = &self->fx;
	struct ffx_step *first;

	ffx_sleep(fx, 50000);
	ffx_poke(fx, &frame, &other, sizeof(frame));
	first = ffx_add(fx, FFX_COPY, &frame, sizeof(frame));
	ASSERT_EQ(0, run_in_frame(fx, &frame));
	EXPECT_LT(0, samples_with(ring, OLD_CALLER));
	EXPECT_EQ(0, memcmp(ffx_data(fx, first), &other, sizeof(other)));
}

TEST_F(perf, copy_of_the_stack_records_nothing)
{
	struct perf_event_mmap_page *ring = sample_switches(PERF_SAMPLE_STACK_USER);
	uint64_t word = 0x6161616161616161;
	struct ffx *fx = &self->fx;
	struct ffx_step *first;

	ffx_sleep(fx, 50000);
	ffx_fill(fx, &word, 'b', sizeof(word));
	first = ffx_add(fx, FFX_COPY, &word, sizeof(word));
	ASSERT_EQ(0, ffx_run(fx));
	EXPECT_NE(NULL, memmem((char *)ring + ring->data_offset, ring->data_head, "aaaaaaaa", 8));
	EXPECT_TRUE(ffx_saw(fx, first, 'b'));
}

/* Timer interrupts land all over the engine while it builds and searches a tree. */
TEST_F_TIMEOUT(perf, samples_interrupt_a_busy_call, 120)
{
	struct perf_event_mmap_page *ring =
		start_sampling(PERF_COUNT_SW_CPU_CLOCK, 1000000, PERF_SAMPLE_CALLCHAIN);
	struct ffx_step *second, *ranges;
	struct ffx *fx = &self->fx;
	struct ff_frame frame;

	ffx_add(fx, FFX_COPY, &frame, sizeof(frame));
	ffx_poke(fx, &frame, &new_frame, sizeof(frame));
	ffx_scatter(fx, self->buf, 8, 1000, 16);
	ffx_fill(fx, self->buf, 'b', 16000);
	ranges = ffx_scatter(fx, self->buf, 8, 1000, 16);
	second = ffx_add(fx, FFX_COPY, &frame, sizeof(frame));
	while (samples_with(ring, NEW_CALLER) < 200) {
		frame = (struct ff_frame){ .caller = OLD_CALLER };
		memset(self->buf, 'a', 16000);
		ASSERT_EQ(0, run_in_frame(fx, &frame));
		ASSERT_TRUE(ffx_saw(fx, ranges, variant->loaded ? 'a' : 'b'));
		ASSERT_EQ(variant->loaded ? OLD_CALLER : NEW_CALLER, caller_seen(fx, second));
	}
}

TEST_HARNESS_MAIN
