// SPDX-License-Identifier: GPL-2.0
/* Payload is held as pins or extents, and neither ever gives a changed byte. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "lib/harness.h"
#include "lib/memory.h"

#define LEN (4 * FF_PAGE)

/* Fills the buffer with 'a', and returns a pipe whose writes are pinned. */
static void pinned_pipe(struct __test_metadata *_metadata, char *buf, int fds[2])
{
	memset(buf, 'a', FF_BUF_SIZE);
	ASSERT_EQ(0, pipe(fds));
	if (ff_loaded())
		ASSERT_EQ(0, ff_set("pin_limit", "1M"));
}

/* Passes @len bytes through an empty pipe, to reuse whatever pages it can. */
static void churn(struct __test_metadata *_metadata, int fds[2], size_t len)
{
	char *other = memset(ff_map(len), 'x', len);

	ASSERT_EQ(len, write(fds[1], other, len));
	ASSERT_EQ(len, read(fds[0], other, len));
}

static bool read_all(int fd, int byte, size_t len)
{
	char *buf = ff_map(len);

	for (ssize_t at = 0, n; at < len; at += n) {
		n = read(fd, buf + at, len - at);
		if (n <= 0)
			return false;
	}
	return ff_all(buf, byte, len);
}

FF_CONTROLLED_FIXTURE(pin);

TEST_F(pin, outlives_a_drained_pipe_and_a_changed_buffer)
{
	const char *original = pattern_map(LEN);
	struct ffx_step *send, *second;
	char *out = ff_map(LEN);
	int fds[2];

	pinned_pipe(_metadata, self->buf, fds);
	memcpy(self->buf + 100, original, LEN);
	send = ffx_write_fd(&self->fx, fds[1], self->buf + 100, LEN);
	ffx_pause(&self->fx);
	second = ffx_add(&self->fx, FFX_COPY, self->buf + 107, LEN - 20);

	ffx_start(&self->fx);
	ASSERT_EQ(0, ffx_await(&self->fx));
	if (variant->loaded)
		EXPECT_LT(0, ff_stat("pins"));
	ASSERT_EQ(LEN, read(fds[0], out, LEN));
	EXPECT_EQ(0, memcmp(out, original, LEN));
	churn(_metadata, fds, 2 * LEN);
	close(fds[0]);
	memset(self->buf, 'b', FF_BUF_SIZE);
	ASSERT_EQ(0, ffx_go(&self->fx));
	ASSERT_EQ(0, ffx_finish(&self->fx));

	EXPECT_EQ(LEN, send->ret);
	ASSERT_EQ(second->len, second->got);
	EXPECT_EQ(0, memcmp(ffx_data(&self->fx, second),
			    variant->loaded ? original + 7 : self->buf, second->len));
}

/* The write starts by appending to another's page, and another appends to its last. */
TEST_F(pin, shares_a_page_with_other_writers)
{
	struct ffx_step *appended, *second;
	int fds[2];

	pinned_pipe(_metadata, self->buf, fds);
	ASSERT_EQ(3, write(fds[1], "xxx", 3));
	appended = ffx_write_fd(&self->fx, fds[1], self->buf, FF_PAGE + 1000);
	ffx_write_fd(&self->fx, fds[1], self->buf + appended->len, FF_PAGE + 4000);
	ffx_pause(&self->fx);
	second = ffx_add(&self->fx, FFX_COPY, self->buf, 2 * FF_PAGE + 5000);

	ffx_start(&self->fx);
	ASSERT_EQ(0, ffx_await(&self->fx));
	ASSERT_EQ(3, write(fds[1], "xxx", 3));
	EXPECT_TRUE(read_all(fds[0], 'x', 3));
	EXPECT_TRUE(read_all(fds[0], 'a', second->len));
	EXPECT_TRUE(read_all(fds[0], 'x', 3));
	churn(_metadata, fds, LEN);
	memset(self->buf, 'b', FF_BUF_SIZE);
	ASSERT_EQ(0, ffx_go(&self->fx));
	ASSERT_EQ(0, ffx_finish(&self->fx));
	EXPECT_TRUE(ffx_saw(&self->fx, second, variant->loaded ? 'a' : 'b'));
}

/* No fixture: writev() blocks on a full pipe between two reads of one buffer. */
TEST_F(pin, replays_a_repeated_iovec)
{
	char *buf = mmap(NULL, FF_BUF_SIZE, PROT_READ | PROT_WRITE,
			 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct iovec twice[] = { { buf, FF_BUF_SIZE }, { buf, FF_BUF_SIZE } };
	pid_t child;
	int fds[2];

	pinned_pipe(_metadata, buf, fds);
	ASSERT_EQ(FF_BUF_SIZE, fcntl(fds[1], F_SETPIPE_SZ, FF_BUF_SIZE));
	child = fork();
	ASSERT_LE(0, child);
	if (!child)
		_exit(writev(fds[1], twice, 2) != 2 * FF_BUF_SIZE);
	close(fds[1]);
	ASSERT_EQ(0, ff_wait_blocked(child, SYS_writev));
	memset(buf, 'b', FF_BUF_SIZE);

	EXPECT_TRUE(read_all(fds[0], 'a', FF_BUF_SIZE));
	EXPECT_TRUE(read_all(fds[0], variant->loaded ? 'a' : 'b', FF_BUF_SIZE));
	EXPECT_EQ(0, ff_wait(child));
}

#define LEFTOVER 1000

/*
 * A copy that faults part-way leaves bytes in a pipe's page that the pipe does
 * not count, and the next writer overwrites them. Those bytes were fetched, so
 * a second read gives the first value or fails.
 */
static void overwrite_leftover(struct __test_metadata *_metadata, struct ffx *fx, char *buf,
			       bool append)
{
	char *hole = buf + LEN, other[2 * LEFTOVER];
	struct ffx_step *send, *second;
	int fds[2];

	pinned_pipe(_metadata, buf, fds);
	ASSERT_EQ(0, mprotect(hole, FF_PAGE, PROT_NONE));
	if (append) {
		ASSERT_EQ(1, write(fds[1], "x", 1));
		send = ffx_write_fd(fx, fds[1], hole - LEFTOVER, FF_PAGE + 2 * LEFTOVER);
	} else {
		send = ffx_write_fd(fx, fds[1], hole - LEFTOVER - FF_PAGE, 3 * FF_PAGE);
	}
	ffx_pause(fx);
	/* The copy may stop some bytes short of the hole, so stay clear of it. */
	second = ffx_add(fx, FFX_COPY, hole - LEFTOVER, LEFTOVER / 2);

	ffx_start(fx);
	ASSERT_EQ(0, ffx_await(fx));
	ASSERT_EQ(sizeof(other), write(fds[1], memset(other, 'x', sizeof(other)), sizeof(other)));
	memset(buf, 'b', LEN);
	ASSERT_EQ(0, ffx_go(fx));
	ASSERT_EQ(0, ffx_finish(fx));

	EXPECT_EQ(append ? -EFAULT : (long)FF_PAGE, send->ret);
	EXPECT_TRUE(ff_loaded() ? !second->got || ffx_saw(fx, second, 'a') :
				  ffx_saw(fx, second, 'b'));
}

TEST_F(pin, never_replays_the_leftover_of_a_short_write)
{
	overwrite_leftover(_metadata, &self->fx, self->buf, false);
}

TEST_F(pin, never_replays_the_leftover_of_a_short_append)
{
	overwrite_leftover(_metadata, &self->fx, self->buf, true);
}

FF_CONTROLLED_FIXTURE(payload);

static const enum sink_kind sinks[] = {
	SINK_PIPE, SINK_UNIX, SINK_TCP, SINK_TTY, SINK_FUSE, SINK_TMPFS,
};

TEST_F(payload, goes_out_as_checked)
{
	const size_t checked_at = FF_PAGE - 30, checked_len = 64;
	char *expected = memset(ff_map(LEN), 'b', LEN);

	if (variant->loaded)
		memset(expected + checked_at, 'a', checked_len);
	for (int i = 0; i < ARRAY_SIZE(sinks); i++) {
		struct sink sink;

		sink_open(&sink, sinks[i], expected, LEN);
		memset(self->buf, 'a', LEN);
		ffx_reset(&self->fx);
		ffx_add(&self->fx, FFX_COPY, self->buf + checked_at, checked_len);
		ffx_fill(&self->fx, self->buf, 'b', LEN);
		ffx_write_fd(&self->fx, sink.fd, self->buf, LEN);
		ASSERT_EQ(0, ffx_run(&self->fx));
		EXPECT_EQ(LEN, sink_close(&sink))
			TH_LOG("sink %d", sinks[i]);
	}
}

/*
 * Sends LEN bytes of 'a' to a new sink, changes them to 'b', and reads 8 of
 * them again at @offset. Returns the byte that this gave, or 0 if it failed.
 */
static int reread(struct __test_metadata *_metadata, struct ffx *fx, char *buf,
		  enum sink_kind kind, enum ffx_op op, size_t offset)
{
	struct ffx_step *second;
	struct sink sink;

	sink_open(&sink, kind, memset(ff_map(LEN), 'a', LEN), LEN);
	memset(buf, 'a', LEN);
	ffx_reset(fx);
	ffx_write_fd(fx, sink.fd, buf, LEN);
	ffx_fill(fx, buf, 'b', LEN);
	second = ffx_add(fx, op, buf + offset, 8);
	ASSERT_EQ(0, ffx_run(fx));
	EXPECT_EQ(LEN, sink_close(&sink));
	if (!second->got)
		return 0;
	EXPECT_TRUE(ffx_saw(fx, second, *ffx_data(fx, second)));
	return *ffx_data(fx, second);
}

#define REREAD(kind, op, offset) reread(_metadata, &self->fx, self->buf, kind, op, offset)

TEST_F(payload, extent_fails_an_interpreting_read)
{
	static const enum ffx_op ops[] = {
		FFX_COPY, FFX_COPY_INATOMIC, FFX_GET, FFX_GET_UNSAFE, FFX_STRNCPY, FFX_ITER,
		FFX_CSUM, FFX_NONTEMPORAL,
	};
	int expected = variant->loaded ? 0 : 'b', reads = 0;

	for (int i = 0; i < ARRAY_SIZE(ops); i++, reads++) {
		EXPECT_EQ(expected, REREAD(SINK_TMPFS, ops[i], FF_PAGE))
			TH_LOG("%s", ffx_op_name(ops[i]));
	}
	for (int i = 0; i < ARRAY_SIZE(sinks); i++) {
		if (sinks[i] == SINK_PIPE)
			continue;
		EXPECT_EQ(expected, REREAD(sinks[i], FFX_COPY, FF_PAGE))
			TH_LOG("sink %d", sinks[i]);
		reads++;
	}
	if (variant->loaded) {
		EXPECT_LE(reads, ff_stat("refused"));
		EXPECT_LE(reads, ff_stat("extents"));
	}
}

/* The one exception that payload makes to the promise. */
TEST_F(payload, over_an_extent_reads_afresh)
{
	struct ffx_step *second;

	memset(self->buf, 'a', LEN);
	ffx_add(&self->fx, FFX_PAYLOAD, self->buf, LEN);
	ffx_fill(&self->fx, self->buf, 'b', LEN);
	second = ffx_add(&self->fx, FFX_PAYLOAD, self->buf, LEN);
	ASSERT_EQ(0, ffx_run(&self->fx));
	EXPECT_TRUE(ffx_saw(&self->fx, second, 'b'));
}

FF_FIXTURE(knob);

TEST_F(knob, zero_copy_0_copies_payload)
{
	ASSERT_EQ(0, ff_reload("zero_copy=0 pin_limit=1M"));
	for (int i = 0; i < ARRAY_SIZE(sinks); i++) {
		EXPECT_EQ('a', REREAD(sinks[i], FFX_COPY, LEN - 8))
			TH_LOG("sink %d", sinks[i]);
	}
	EXPECT_EQ(0, ff_stat("pins"));
	EXPECT_EQ(0, ff_stat("extents"));
}

TEST_F(knob, pin_limit_0_leaves_extents)
{
	ASSERT_EQ(0, ff_reload("pin_limit=0"));
	EXPECT_EQ(0, REREAD(SINK_PIPE, FFX_COPY, 0));
	EXPECT_EQ(0, ff_stat("pins"));
	EXPECT_LT(0, ff_stat("extents"));
}

TEST_F(knob, pin_limit_divides_pins_from_extents)
{
	ASSERT_EQ(0, ff_set_num("pin_limit", 2 * FF_PAGE));
	EXPECT_EQ('a', REREAD(SINK_PIPE, FFX_COPY, 2 * FF_PAGE - 8));
	EXPECT_EQ(0, REREAD(SINK_PIPE, FFX_COPY, 2 * FF_PAGE));
}

TEST_F(knob, pin_threshold_divides_copies_from_payload)
{
	ASSERT_EQ(0, ff_set_num("pin_threshold", LEN + 1));
	EXPECT_EQ('a', REREAD(SINK_UNIX, FFX_COPY, 0));
	ASSERT_EQ(0, ff_set_num("pin_threshold", LEN));
	EXPECT_EQ(0, REREAD(SINK_UNIX, FFX_COPY, 0));
}

TEST_HARNESS_MAIN
