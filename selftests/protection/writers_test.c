// SPDX-License-Identifier: GPL-2.0
/* The promise holds whoever changes the memory, and however. */
#include <fcntl.h>
#include <sys/uio.h>

#include "lib/harness.h"

#define LEN	32
#define SECOND	(variant->loaded ? 'a' : 'b')
#define RW	(PROT_READ | PROT_WRITE)

static const char new_bytes[LEN] = { [0 ... LEN - 1] = 'b' };

/* Starts a call that fetches 'a's at @addr, and returns once it has paused. */
static void first_fetch(struct __test_metadata *_metadata, struct ffx *fx, char *addr)
{
	memset(addr, 'a', LEN);
	ffx_add(fx, FFX_COPY, addr, LEN);
	ffx_pause(fx);
	ffx_add(fx, FFX_COPY, addr, LEN);
	ffx_add(fx, FFX_GET, addr, 8);
	ffx_add(fx, FFX_STRNCPY, addr, LEN);
	ffx_start(fx);
	ASSERT_EQ(0, ffx_await(fx));
}

/* Lets the call go on, and expects its later fetches to see @byte. */
static void second_fetch(struct __test_metadata *_metadata, struct ffx *fx, int byte)
{
	ASSERT_EQ(0, ffx_go(fx));
	ASSERT_EQ(0, ffx_finish(fx));
	EXPECT_TRUE(ffx_saw(fx, &fx->script->steps[0], 'a'));
	for (unsigned int i = 2; i < fx->script->nr_steps; i++)
		EXPECT_TRUE(ffx_saw(fx, &fx->script->steps[i], byte));
}

FF_CONTROLLED_FIXTURE(writer);

TEST_F(writer, thread)
{
	first_fetch(_metadata, &self->fx, self->buf);
	memcpy(self->buf, new_bytes, LEN);
	second_fetch(_metadata, &self->fx, SECOND);
}

TEST_F(writer, process_through_shared_mapping)
{
	char *shared = mmap(NULL, FF_PAGE, RW, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child;

	ASSERT_NE(MAP_FAILED, shared);
	first_fetch(_metadata, &self->fx, shared);
	child = fork();
	if (!child) {
		memcpy(shared, new_bytes, LEN);
		_exit(0);
	}
	ASSERT_EQ(0, ff_wait(child));
	second_fetch(_metadata, &self->fx, SECOND);
}

TEST_F(writer, another_system_call)
{
	int fds[2];

	ASSERT_EQ(0, pipe(fds));
	ASSERT_EQ(LEN, write(fds[1], new_bytes, LEN));
	first_fetch(_metadata, &self->fx, self->buf);
	ASSERT_EQ(LEN, read(fds[0], self->buf, LEN));
	second_fetch(_metadata, &self->fx, SECOND);
}

TEST_F(writer, write_to_the_mapped_file)
{
	int fd = memfd_create("backing", 0);
	char *mapped;

	ASSERT_EQ(0, ftruncate(fd, FF_PAGE));
	mapped = mmap(NULL, FF_PAGE, RW, MAP_SHARED, fd, 0);
	ASSERT_NE(MAP_FAILED, mapped);
	first_fetch(_metadata, &self->fx, mapped);
	ASSERT_EQ(LEN, pwrite(fd, new_bytes, LEN, 0));
	second_fetch(_metadata, &self->fx, SECOND);
}

TEST_F(writer, munmap_and_mmap)
{
	first_fetch(_metadata, &self->fx, self->buf);
	ASSERT_EQ(0, munmap(self->buf, FF_PAGE));
	ASSERT_EQ(self->buf, mmap(self->buf, FF_PAGE, RW,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
	memcpy(self->buf, new_bytes, LEN);
	second_fetch(_metadata, &self->fx, SECOND);
}

TEST_F(writer, mremap)
{
	char *other = memcpy(ff_map(FF_PAGE), new_bytes, LEN);

	first_fetch(_metadata, &self->fx, self->buf);
	ASSERT_EQ(self->buf, mremap(other, FF_PAGE, FF_PAGE,
				    MREMAP_MAYMOVE | MREMAP_FIXED, self->buf));
	second_fetch(_metadata, &self->fx, SECOND);
}

TEST_F(writer, process_vm_writev)
{
	struct iovec local = { (void *)new_bytes, LEN }, remote = { self->buf, LEN };
	pid_t parent = getpid(), child;

	first_fetch(_metadata, &self->fx, self->buf);
	child = fork();
	if (!child)
		_exit(process_vm_writev(parent, &local, 1, &remote, 1, 0) != LEN);
	ASSERT_EQ(0, ff_wait(child));
	second_fetch(_metadata, &self->fx, SECOND);
}

TEST_F(writer, proc_mem)
{
	int fd = open("/proc/self/mem", O_WRONLY);

	first_fetch(_metadata, &self->fx, self->buf);
	ASSERT_EQ(LEN, pwrite(fd, new_bytes, LEN, (uintptr_t)self->buf));
	second_fetch(_metadata, &self->fx, SECOND);
}

/* The page is dropped after the first fetch, and supplied anew during the second. */
TEST_F(writer, userfaultfd_supplies_other_bytes)
{
	struct ffx *fx = &self->fx;
	struct ff_stall stall;

	first_fetch(_metadata, fx, self->buf);
	ASSERT_EQ(0, ff_stall_init(&stall, self->buf, FF_PAGE));
	ASSERT_EQ(0, ffx_go(fx));
	ASSERT_EQ(0, ff_stall_await(&stall));
	ASSERT_EQ(0, ff_stall_release(&stall, 'b'));
	ASSERT_EQ(0, ffx_finish(fx));
	EXPECT_TRUE(ffx_saw(fx, &fx->script->steps[2], SECOND));
}

/* The usual way to win such a race: the second fetch stalls before the checked bytes. */
TEST_F(writer, thread_during_a_stalled_fetch)
{
	char *checked = self->buf + FF_PAGE;
	struct ffx *fx = &self->fx;
	struct ffx_step *second;
	struct ff_stall stall;

	memset(checked, 'a', LEN);
	ASSERT_EQ(0, ff_stall_init(&stall, self->buf, FF_PAGE));
	ffx_add(fx, FFX_COPY, checked, LEN);
	second = ffx_add(fx, FFX_COPY, checked - LEN, 2 * LEN);
	ffx_start(fx);
	ASSERT_EQ(0, ff_stall_await(&stall));
	memcpy(checked, new_bytes, LEN);
	ASSERT_EQ(0, ff_stall_release(&stall, 'u'));
	ASSERT_EQ(0, ffx_finish(fx));

	EXPECT_EQ(0, second->ret);
	EXPECT_TRUE(ff_all(ffx_data(fx, second), 'u', LEN));
	EXPECT_TRUE(ff_all(ffx_data(fx, second) + LEN, SECOND, LEN));
}

/* The first fetch stalls half-way, and the half that it has passed changes. */
TEST_F(writer, thread_behind_a_stalled_fetch)
{
	char *stalled = self->buf + FF_PAGE;
	struct ffx_step *first, *second;
	struct ffx *fx = &self->fx;
	struct ff_stall stall;
	bool same;

	memset(self->buf, 'a', FF_PAGE);
	ASSERT_EQ(0, ff_stall_init(&stall, stalled, FF_PAGE));
	first = ffx_add(fx, FFX_COPY, self->buf, 2 * FF_PAGE);
	second = ffx_add(fx, FFX_COPY, self->buf, 2 * FF_PAGE);
	ffx_start(fx);
	ASSERT_EQ(0, ff_stall_await(&stall));
	memset(self->buf, 'b', FF_PAGE);
	ASSERT_EQ(0, ff_stall_release(&stall, 'u'));
	ASSERT_EQ(0, ffx_finish(fx));

	ASSERT_EQ(0, first->ret);
	ASSERT_EQ(0, second->ret);
	same = !memcmp(ffx_data(fx, first), ffx_data(fx, second), 2 * FF_PAGE);
	EXPECT_EQ(variant->loaded, same);
}

static uint64_t word(const struct ffx *fx, const struct ffx_step *step)
{
	return *(uint64_t *)ffx_data(fx, step);
}

/* Runs a script with one pause, during which the device's clock moves on. */
static void run_over_a_tick(struct __test_metadata *_metadata, struct ffx *fx, uint64_t *clock)
{
	uint64_t start;

	ffx_start(fx);
	ASSERT_EQ(0, ffx_await(fx));
	start = __atomic_load_n(clock, __ATOMIC_RELAXED);
	while (__atomic_load_n(clock, __ATOMIC_RELAXED) == start)
		usleep(500);
	ASSERT_EQ(0, ffx_go(fx));
	ASSERT_EQ(0, ffx_finish(fx));
}

TEST_F(writer, device)
{
	struct ffx *fx = &self->fx;
	uint64_t *clock = mmap(NULL, FF_PAGE, PROT_READ, MAP_SHARED, fx->fd, FFX_MMAP_CLOCK);
	struct ffx_step *first, *second;

	ASSERT_NE(MAP_FAILED, clock);
	first = ffx_add(fx, FFX_GET, clock, 8);
	ffx_pause(fx);
	second = ffx_add(fx, FFX_COPY, clock, 8);
	run_over_a_tick(_metadata, fx, clock);

	ASSERT_EQ(8, first->got);
	ASSERT_EQ(8, second->got);
	EXPECT_EQ(variant->loaded, word(fx, first) == word(fx, second));
}

/* An exception: the kernel copies a device page on write through its user address. */
TEST_F(writer, copy_on_write_of_device_memory_is_fresh)
{
	struct ffx *fx = &self->fx;
	uint64_t *clock = mmap(NULL, FF_PAGE, PROT_READ, MAP_SHARED, fx->fd, FFX_MMAP_CLOCK);
	uint64_t *private = mmap(NULL, FF_PAGE, RW, MAP_PRIVATE, fx->fd, FFX_MMAP_CLOCK);
	struct ffx_step *first;

	ASSERT_NE(MAP_FAILED, clock);
	ASSERT_NE(MAP_FAILED, private);
	first = ffx_add(fx, FFX_GET, private, 8);
	ffx_pause(fx);
	ffx_fill(fx, &private[1], 'b', 1);
	run_over_a_tick(_metadata, fx, clock);

	ASSERT_EQ('b', private[1]);
	EXPECT_GT(private[0], word(fx, first));
}

TEST_HARNESS_MAIN
