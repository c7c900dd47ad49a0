// SPDX-License-Identifier: GPL-2.0
/*
 * A read that runs into a hole gives the same result with the module as without.
 * Hooks that take a whole array or string at once must not read further than
 * the stock code would, or report a fault that it would never have met.
 */
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "lib/controls.h"
#include "lib/harness.h"
#include "lib/memory.h"

#define I386_WRITEV	146
#define MAX_RESULTS	32768
#define MAX_LEN		300
/* The first address past user space, where that has 48 bits at most. */
#ifdef __x86_64__
#define USER_END	((char *)(1UL << 47) - FF_PAGE)
#else
#define USER_END	((char *)(1UL << 48))
#endif

/* A sweep runs once without the module, which records its results, and then with it. */
struct sweep {
	struct ffx fx;
	/* Five readable pages end at @edge. Then comes one that the test varies. */
	char *edge;
	long *results;
	size_t count;
	bool recording;
	int differences;
};

FIXTURE(faults) {
	struct sweep sweep;
};

FIXTURE_SETUP(faults)
{
	struct sweep *s = &self->sweep;

	ASSERT_EQ(0, ff_unload());
	ASSERT_EQ(0, ffx_open(&s->fx, 0));
	s->edge = (char *)ff_map_low(6 * FF_PAGE) + 5 * FF_PAGE;
	ASSERT_EQ(0, mprotect(s->edge, FF_PAGE, PROT_NONE));
	s->results = ff_map(MAX_RESULTS * sizeof(*s->results));
}

FF_UNLOADING_TEARDOWN(faults);

/* Records @result, or compares it with the record. @fmt describes the case. */
static __printf(3, 4) void check(struct sweep *s, long result, const char *fmt, ...)
{
	long *stock = &s->results[s->count++];
	va_list args;

	if (s->count > MAX_RESULTS)
		ff_die("too many results");
	if (s->recording)
		*stock = result;
	if (result == *stock || s->differences++ >= 20)
		return;
	va_start(args, fmt);
	printf("# ");
	vprintf(fmt, args);
	printf(": %ld, but %ld without the module\n", result, *stock);
	va_end(args);
}

static void compare(struct __test_metadata *_metadata, struct sweep *s, void (*run)(struct sweep *))
{
	static const char *const modes[] = { "enforce", "detect" };

	s->recording = true;
	run(s);
	s->recording = false;
	ASSERT_EQ(0, ff_load(NULL));
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		ASSERT_EQ(0, ff_set("mode", modes[i]));
		s->count = 0;
		s->differences = 0;
		run(s);
		EXPECT_EQ(0, s->differences)
			TH_LOG("of %zu results, in mode %s", s->count, modes[i]);
	}
	EXPECT_LT(0, ff_stat("fetches"));
	EXPECT_EQ(0, ff_stat("refused"));
}

static bool recorded(const struct sweep *s, long result)
{
	for (size_t i = 0; i < s->count; i++)
		if (s->results[i] == result)
			return true;
	return false;
}

static long result_of(long ret)
{
	return ret < 0 ? -errno : ret;
}

/* Every way in which the kernel imports an array of segments. */
static void check_iovec_calls(struct sweep *s, struct iovec *iov, int count, const char *what)
{
	struct msghdr msg = { .msg_iov = iov, .msg_iovlen = count };
	struct iovec local = { s->edge - 5 * FF_PAGE, 1 };
	static int null, sockets[2];

	if (!null) {
		null = open("/dev/null", O_RDWR);
		if (null < 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets))
			ff_die("cannot open the destinations");
	}
	check(s, result_of(writev(null, iov, count)), "writev, %s", what);
	check(s, result_of(readv(null, iov, count)), "readv, %s", what);
	check(s, result_of(sendmsg(sockets[0], &msg, 0)), "sendmsg, %s", what);
	check(s, result_of(process_vm_readv(getpid(), &local, 1, iov, count, 0)),
	      "process_vm_readv, %s", what);
#ifdef __x86_64__
	check(s, ff_syscall_i386(I386_WRITEV, null, (long)iov, 2 * count),
	      "32-bit writev, %s", what);
#endif
}

/* Empty segments up to the edge, but for a negative length in the one at @bad, if any. */
static struct iovec *build_iovec(char *edge, size_t bytes, int bad)
{
	struct iovec *iov = memset(edge - bytes, 0, bytes);

	if (bad >= 0)
		iov[bad].iov_len = -1;
	return iov;
}

static void sweep_iovecs(struct sweep *s)
{
	static const int readable[] = { 1, 2, 8, 9, 300, UIO_MAXIOV - 2 };
	char what[96];

	for (size_t i = 0; i < ARRAY_SIZE(readable); i++) {
		int n = readable[i], bad[] = { -1, 0, n / 2, n - 1 };

		/* The hole can also begin within a segment. */
		for (size_t part = 0; part < sizeof(struct iovec); part += 4) {
			for (size_t j = 0; j < ARRAY_SIZE(bad); j++) {
				size_t bytes = n * sizeof(struct iovec) + part;
				struct iovec *iov = build_iovec(s->edge, bytes, bad[j]);

				for (int count = n; count <= n + 2; count += 2) {
					snprintf(what, sizeof(what),
						 "%d segments, %zu bytes readable, #%d negative",
						 count, bytes, bad[j]);
					check_iovec_calls(s, iov, count, what);
				}
			}
		}
	}
}

TEST_F(faults, iovec_before_a_hole)
{
	struct sweep *s = &self->sweep;

	compare(_metadata, s, sweep_iovecs);
	EXPECT_TRUE(recorded(s, 0) && recorded(s, -EINVAL) && recorded(s, -EFAULT));
}

/* A socket copies into several pages at once. One page of the source is absent each time. */
static void sweep_long_sends(struct sweep *s)
{
	const size_t most = 5 * FF_PAGE;
	char *received = ff_map(2 * most);
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets))
		ff_die("cannot open the sockets");
	for (size_t before = 1; before <= most; before += FF_PAGE / 3) {
		for (size_t past = 0; past <= FF_PAGE; past += FF_PAGE / 2) {
			char *from = memcpy(s->edge - before, pattern_map(before), before);
			long len;

			madvise(s->edge - 2 * FF_PAGE, FF_PAGE, MADV_DONTNEED);
			check(s, result_of(write(sockets[0], from, before + past)),
			      "%zu bytes and %zu more", before, past);
			len = read(sockets[1], received, 2 * most);
			check(s, len > 0 && memcmp(received, from, len) ? -EILSEQ : result_of(len),
			      "what arrived of %zu bytes and %zu more", before, past);
		}
	}
}

TEST_F(faults, long_send_before_a_hole)
{
	struct sweep *s = &self->sweep;

	compare(_metadata, s, sweep_long_sends);
	EXPECT_TRUE(recorded(s, 1 + FF_PAGE / 3 * 7) && recorded(s, -EFAULT));
	EXPECT_FALSE(recorded(s, -EILSEQ));
}

static void sweep_end_of_user_space(struct sweep *s)
{
	for (int bad = -1; bad <= 0; bad++)
		for (int count = 1; count <= UIO_MAXIOV; count *= 2)
			check_iovec_calls(s, build_iovec(USER_END, sizeof(struct iovec), bad),
					  count, "an array in the last page");
}

TEST_F(faults, iovec_at_the_end_of_user_space)
{
	struct sweep *s = &self->sweep;

	ASSERT_EQ(USER_END - FF_PAGE,
		  mmap(USER_END - FF_PAGE, FF_PAGE, PROT_READ | PROT_WRITE,
		       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
	compare(_metadata, s, sweep_end_of_user_space);
}

/* Whether the page at the edge has been faulted in, which could have blocked for ever. */
static bool edge_touched(struct sweep *s)
{
	unsigned char resident;

	if (mincore(s->edge, FF_PAGE, &resident) || madvise(s->edge, FF_PAGE, MADV_DONTNEED))
		ff_die("cannot inspect the page");
	return resident & 1;
}

static void sweep_untouched_page(struct sweep *s)
{
	static const enum ffx_op scans[] = { FFX_STRNCPY, FFX_STRNLEN, FFX_CHECK_ZEROED };

	for (int bad = -1; bad < 2; bad++) {
		check_iovec_calls(s, build_iovec(s->edge, 2 * sizeof(struct iovec), bad), 4,
				  "an array before an untouched page");
		check(s, edge_touched(s), "touched the page, segment %d negative", bad);
	}
	/* Each scan stops at a zero, or at a byte that is not, just short of the page. */
	for (size_t i = 0; i < ARRAY_SIZE(scans); i++) {
		bool zeroes = scans[i] == FFX_CHECK_ZEROED;

		memset(s->edge - 64, zeroes ? 0 : 'a', 64);
		s->edge[-1] = zeroes;
		ffx_reset(&s->fx);
		ffx_add(&s->fx, scans[i], s->edge - 64, MAX_LEN);
		check(s, ffx_run(&s->fx), "the script");
		check(s, edge_touched(s), "%s touched the page", ffx_op_name(scans[i]));
	}
}

TEST_F(faults, page_past_the_answer_is_left_alone)
{
	struct sweep *s = &self->sweep;

	ASSERT_EQ(0, mprotect(s->edge, FF_PAGE, PROT_READ));
	compare(_metadata, s, sweep_untouched_page);
	EXPECT_TRUE(recorded(s, true));
}

/* What @step returned and delivered, as one number. */
static long outcome(struct ffx *fx, const struct ffx_step *step, size_t room)
{
	long ret = step->ret;

	if (memcmp(ffx_data(fx, step), (void *)(uintptr_t)step->addr, step->got))
		ff_die("%s delivered wrong bytes", ffx_op_name(step->op));
	/* For a string that is too long, the kernel promises only some larger number. */
	if (step->op == FFX_STRNLEN && ret > step->len)
		ret = step->len + 1;
	/* A stock copy may give up short of the hole. */
	if (ffx_is_partial(step->op))
		ret = step->got >= ffx_least(step, room) && step->got < room ? room : step->got;
	return ret;
}

/* Reads @len bytes, of which @room are readable, twice in a call. */
static void check_read(struct sweep *s, enum ffx_op op, size_t room, size_t len, const char *what)
{
	struct ffx *fx = &s->fx;
	struct ffx_step *steps[2];

	ffx_reset(fx);
	for (int i = 0; i < 2; i++) {
		steps[i] = ffx_add(fx, op, s->edge - room, len);
		/* The rest of a structure has to be zero. */
		if (op == FFX_COPY_STRUCT)
			steps[i]->arg = 1;
	}
	if (ffx_run(fx))
		ff_die("cannot run %s of %zu bytes", ffx_op_name(op), len);
	for (int i = 0; i < 2; i++)
		check(s, outcome(fx, steps[i], room),
		      "%s number %d of %zu bytes, %zu readable, %s",
		      ffx_op_name(op), i + 1, len, room, what);
}

static bool takes_length(enum ffx_op op, size_t len)
{
	if (op == FFX_GET || op == FFX_GET_NOCHECK || op == FFX_GET_UNSAFE)
		return len == 1 || len == 2 || len == 4 || len == 8;
	return op != FFX_IOVEC || len % sizeof(struct iovec) == 0;
}

static void sweep_primitives(struct sweep *s)
{
	static const size_t sizes[] = { 1, 2, 4, 7, 8, 9, 16, 17, 64, MAX_LEN, FF_PAGE + 16 };
	static const struct {
		const char *name;
		char fill;
		char last;
	} contents[] = {
		{ "text", 'a', 'a' }, { "a string", 'a', 0 }, { "zeroes", 0, 0 },
		{ "zeroes but one", 0, 1 },
	};

	for (size_t c = 0; c < ARRAY_SIZE(contents); c++) {
		memset(s->edge - 2 * FF_PAGE, contents[c].fill, 2 * FF_PAGE);
		s->edge[-1] = contents[c].last;
		for (enum ffx_op op = FFX_COPY; op <= FFX_PAYLOAD; op++) {
			/* Only the scans care what the bytes are. */
			if (c && (op < FFX_STRNCPY || op > FFX_COPY_STRUCT))
				continue;
			for (size_t l = 0; l < ARRAY_SIZE(sizes); l++) {
				if (!takes_length(op, sizes[l]))
					continue;
				check_read(s, op, 0, sizes[l], contents[c].name);
				for (size_t r = 0; r <= l; r++)
					check_read(s, op, sizes[r], sizes[l], contents[c].name);
			}
		}
	}
}

TEST_F(faults, primitives_before_a_hole)
{
	struct sweep *s = &self->sweep;

	compare(_metadata, s, sweep_primitives);
	EXPECT_TRUE(recorded(s, -EFAULT) && recorded(s, -E2BIG));
}

TEST_HARNESS_MAIN
