// SPDX-License-Identifier: GPL-2.0
/* A call that sends a buffer by pinning its pages still sends what its supervisor fetched. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "inspect/harness.h"
#include "lib/memory.h"

#define SENT	(4 * FF_PAGE)
/* Across the end of one page, and into the next. */
#define SEEN_AT	(2 * FF_PAGE - 100)
#define SEEN	200

static ssize_t by_write(int fd, const void *source, size_t len)
{
	return write(fd, source, len);
}

static ssize_t by_vmsplice(int fd, const void *source, size_t len)
{
	return vmsplice(fd, &(struct iovec){ (void *)source, len }, 1, 0);
}

static ssize_t by_zerocopy(int fd, const void *source, size_t len)
{
	if (setsockopt(fd, SOL_SOCKET, SO_ZEROCOPY, &(int){ 1 }, sizeof(int)))
		return -1;
	return send(fd, source, len, MSG_ZEROCOPY);
}

/* Another descriptor for @sink, on which a write pins its source. */
static int pinning_fd(struct sink *sink)
{
	if (sink->kind == SINK_FUSE && fcntl(sink->fd, F_SETFL, O_DIRECT))
		ff_die("cannot write directly to FUSE");
	if (sink->kind != SINK_TMPFS)
		return dup(sink->fd);
	must(ftruncate(sink->fd, SENT), "ftruncate");
	return ff_open_loop(sink->fd, O_RDWR | O_DIRECT);
}

FIXTURE(pinned) {};

FIXTURE_VARIANT(pinned) {
	enum sink_kind sink;
	long nr;
	ssize_t (*send)(int fd, const void *source, size_t len);
};

FIXTURE_VARIANT_ADD(pinned, o_direct) { SINK_TMPFS, SYS_write, by_write };
FIXTURE_VARIANT_ADD(pinned, fuse_direct) { SINK_FUSE, SYS_write, by_write };
FIXTURE_VARIANT_ADD(pinned, uncached_9p) { SINK_9P, SYS_write, by_write };
FIXTURE_VARIANT_ADD(pinned, vmsplice) { SINK_PIPE, SYS_vmsplice, by_vmsplice };
FIXTURE_VARIANT_ADD(pinned, msg_zerocopy) { SINK_TCP, SYS_sendto, by_zerocopy };
/* The default kernel has no kTLS, so that is for `make test-monitors`. */
#ifdef WITH_KTLS
FIXTURE_VARIANT_ADD(pinned, ktls) { SINK_TLS, SYS_write, by_write };
#endif

FIXTURE_SETUP(pinned)
{
	ASSERT_EQ(0, setenv("FIRSTFETCH_9P_DIR", getenv("FIRSTFETCH_SHARED_DIR") ?: "", 1));
}

FF_UNLOADING_TEARDOWN(pinned);

TEST_F(pinned, sends_what_was_fetched)
{
	char expected[SENT], seen[SEEN];

	/* Without the module, all that is sent is what came later. */
	for (int loaded = 0; loaded <= 1; loaded++) {
		struct target *t;
		struct sink sink;
		int fd;

		ASSERT_EQ(0, loaded ? ff_reload(NULL) : ff_unload());
		memset(expected, 'b', SENT);
		memset(expected + SEEN_AT, loaded ? 'a' : 'b', SEEN);
		sink_open(&sink, variant->sink, expected, SENT);
		fd = pinning_fd(&sink);

		t = START(.len = SENT, .nr = variant->nr, .fd = fd, .send = variant->send);
		EXPECT_EQ(loaded ? SEEN : -EOPNOTSUPP,
			  target_fetch(t, t->memory + SEEN_AT, seen, SEEN, 0));
		memset(t->memory, 'b', SENT);
		EXPECT_EQ(0, target_finish(t));
		close(fd);
		EXPECT_EQ(SENT, sink_close(&sink));
	}
	EXPECT_EQ(0, ff_stat("refused"));
}

TEST_F(pinned, fails_once_the_fetched_bytes_are_gone)
{
	struct target *t;
	struct sink sink;
	char seen[SEEN];
	int fd;

	ASSERT_EQ(0, ff_reload(NULL));
	sink_open(&sink, variant->sink, "", 1);
	fd = pinning_fd(&sink);
	t = START(.len = SENT, .nr = variant->nr, .fd = fd, .send = variant->send);
	ASSERT_EQ(SEEN, target_fetch(t, t->memory, seen, SEEN, 0));
	ASSERT_EQ(0, ff_unload());
	EXPECT_EQ(EFAULT, target_finish(t));
	close(fd);
	/* Nothing arrived, or the device still holds zeroes. */
	EXPECT_LE(0, sink_close(&sink));
}

TEST_HARNESS_MAIN
