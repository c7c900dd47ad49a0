// SPDX-License-Identifier: GPL-2.0
/* The detector's console reports: what they say, and when there are none. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "lib/controls.h"
#include "lib/harness.h"
#include "lib/memory.h"

#define RULE		"={66}"
#define FRAME(name)	" " name "\\+0x[0-9a-f]+/0x[0-9a-f]+( \\[[a-z_]+\\])?\n"
#define FRAMES		"(" FRAME("[[:alnum:]_.]+") ")+"
#define REPORT_BURST	10
/* With report=changed, this many calls of each number are watched without cause. */
#define FIRST_CALLS	16

FIXTURE(report) {
	struct ffx fx;
	char *buf;
	int mark;
};

FIXTURE_SETUP(report)
{
	ff_freeze_bystanders();
	ASSERT_EQ(0, ffx_open(&self->fx, 0));
	ASSERT_EQ(0, ff_reload("mode=detect report=all"));
	self->buf = ff_map(FF_BUF_SIZE);
	self->mark = ff_log_mark();
}

FF_UNLOADING_TEARDOWN(report);

static int reports_since(int mark)
{
	char *log = ff_log_since(mark);
	int count = ff_count(log, FF_TITLE);

	free(log);
	return count;
}

/* Checks the messages since the mark against a pattern, and shows them if they differ. */
#define EXPECT_LOG(pattern...) do {					\
	char *log = ff_log_since(self->mark);				\
									\
	EXPECT_TRUE(ff_matches(log, pattern))				\
		TH_LOG("the log holds:\n%s", log);			\
	free(log);							\
} while (0)

/* The bytes that each shape fetches twice. cmsg has three such lengths. */
static const struct {
	const char *length;
	size_t offset;
} overlaps[FFX_NR_SHAPES] = {
	[FFX_SHAPE_DEDUPE] = { "2 bytes", offsetof(struct ffx_dedupe, count) },
	[FFX_SHAPE_CMSG]   = { "4 bytes", 32 },
	[FFX_SHAPE_HANDLE] = { "8 bytes" },
	[FFX_SHAPE_SCLP]   = { "1 bytes?" },
	[FFX_SHAPE_AUDIT]  = { "14 bytes" },
	[FFX_SHAPE_EC]     = { "12 bytes" },
	[FFX_SHAPE_FIB]    = { "4 bytes" },
	[FFX_SHAPE_VBOX]   = { "12 bytes" },
};

static void check_shapes(struct __test_metadata *_metadata, struct _test_data_report *self,
			 int result, const char *outcome)
{
	ASSERT_EQ(0, prctl(PR_SET_NAME, "racer"));
	ASSERT_EQ(0, ff_set("report", "changed"));

	for (int shape = 0; shape < FFX_NR_SHAPES; shape++) {
		const struct ffx_shape_info *info = &ffx_shapes[shape];

		EXPECT_EQ(result, ffx_shape_race(&self->fx, shape));
		EXPECT_LOG("^" RULE "\n" FF_TITLE "%s / %s\n\n"
			   "System call " FF_CALL(ioctl) " read %s twice, at offset %zu of the second fetch; they changed \\(%s\\)\\.\n"
			   "(This is a race: .*\n)?\n"
			   "First fetch:\n" FRAME("%s") FRAMES "\n"
			   "Second fetch:\n" FRAME("%s") FRAMES "\n"
			   "Task: \"racer\" pid %d\n" RULE "$",
			   info->first, info->second, overlaps[shape].length,
			   overlaps[shape].offset, outcome, info->first, info->second, getpid());
	}
}

TEST_F(report, detect_reports_each_shape_and_lets_the_race_succeed)
{
	check_shapes(_metadata, self, FFX_CHANGED, "not prevented");
}

TEST_F(report, enforce_reports_each_shape_and_prevents_the_race)
{
	ASSERT_EQ(0, ff_set("mode", "enforce"));
	check_shapes(_metadata, self, FFX_SAME, "replayed");
}

TEST_F(report, all_includes_unchanged_bytes)
{
	ASSERT_EQ(FFX_SAME, ffx_shape_calm(&self->fx, FFX_SHAPE_FIB));
	EXPECT_LOG(FF_TITLE "ffx_fib_check / ffx_fib_use\n\n.*; they did not change");
}

TEST_F(report, changed_waits_for_a_change)
{
	ASSERT_EQ(0, ff_set("report", "changed"));
	ASSERT_EQ(FFX_SAME, ffx_shape_calm(&self->fx, FFX_SHAPE_FIB));
	EXPECT_EQ(0, reports_since(self->mark));
	ASSERT_EQ(FFX_CHANGED, ffx_shape_race(&self->fx, FFX_SHAPE_FIB));
	EXPECT_EQ(1, reports_since(self->mark));
}

/* Makes ioctl() a common call, and returns in how many of them the pair's sites were taken. */
static long long wear_in(struct ffx *fx)
{
	struct ff_pair pair;

	for (int i = 0; i < 10 * FIRST_CALLS; i++) {
		if (ffx_shape_calm(fx, FFX_SHAPE_FIB) != FFX_SAME)
			ff_die("a calm call failed");
	}
	return ff_find_pair(&pair, ".*", "ffx_fib_check", "ffx_fib_use") ? pair.count : 0;
}

static void check_common_call(struct __test_metadata *_metadata, struct _test_data_report *self,
			      int result)
{
	ASSERT_EQ(0, ff_set("report", "changed"));
	EXPECT_EQ(FIRST_CALLS, wear_in(&self->fx));
	EXPECT_LE(10 * FIRST_CALLS, ff_stat("double_fetches"));
	EXPECT_EQ(0, reports_since(self->mark));

	EXPECT_EQ(result, ffx_shape_race(&self->fx, FFX_SHAPE_FIB));
	EXPECT_LOG(FF_TITLE "\\? / ffx_fib_use\n\n.*they changed.*\n(This is a race: .*\n)?\n"
		   "First fetch:\n \\(not recorded\\)\n\nSecond fetch:\n" FRAME("ffx_fib_use"));
	EXPECT_EQ(result, ffx_shape_race(&self->fx, FFX_SHAPE_FIB));
	EXPECT_LOG(FF_TITLE "ffx_fib_check / ffx_fib_use\n");
	EXPECT_EQ(result, ffx_shape_race(&self->fx, FFX_SHAPE_FIB));
	EXPECT_EQ(0, reports_since(self->mark));
	EXPECT_EQ(3, ff_stat("changed"));
	EXPECT_EQ(11 * FIRST_CALLS + 2, wear_in(&self->fx));
}

TEST_F(report, detect_watches_a_common_call_once_it_has_changed)
{
	check_common_call(_metadata, self, FFX_CHANGED);
}

TEST_F(report, enforce_watches_a_common_call_once_it_has_changed)
{
	ASSERT_EQ(0, ff_set("mode", "enforce"));
	check_common_call(_metadata, self, FFX_SAME);
}

TEST_F(report, a_suppressed_pair_is_silent_without_its_first_site)
{
	ASSERT_EQ(0, ff_reload("report=changed suppress=ffx_fib_check/ffx_fib_use"));
	wear_in(&self->fx);
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(FFX_SAME, ffx_shape_race(&self->fx, FFX_SHAPE_FIB));
	EXPECT_EQ(0, reports_since(self->mark));

	/* The entry is for another first site, which shows as soon as that is known. */
	ASSERT_EQ(0, ff_reload("report=changed suppress=ffx_ec_check/ffx_fib_use"));
	wear_in(&self->fx);
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(FFX_SAME, ffx_shape_race(&self->fx, FFX_SHAPE_FIB));
	EXPECT_EQ(1, reports_since(self->mark));
}

TEST_F(report, detect_alone_watches_every_call)
{
	ASSERT_EQ(0, ff_set("report", "off"));
	EXPECT_EQ(10 * FIRST_CALLS, wear_in(&self->fx));
}

TEST_F(report, off_only_counts)
{
	ASSERT_EQ(0, ff_set("report", "off"));
	ASSERT_EQ(FFX_CHANGED, ffx_shape_race(&self->fx, FFX_SHAPE_FIB));
	EXPECT_EQ(0, reports_since(self->mark));
	EXPECT_EQ(1, ff_stat("changed"));
}

TEST_F(report, once_for_each_pair)
{
	struct ff_pair pair;

	for (int i = 0; i < 3; i++) {
		ASSERT_EQ(FFX_CHANGED, ffx_shape_race(&self->fx, FFX_SHAPE_FIB));
		ASSERT_EQ(FFX_SAME, ffx_shape_calm(&self->fx, FFX_SHAPE_FIB));
	}
	EXPECT_EQ(1, reports_since(self->mark));

	ASSERT_TRUE(ff_find_pair(&pair, FF_CALL(ioctl), "ffx_fib_check", "ffx_fib_use"));
	EXPECT_EQ(6, pair.count);
	EXPECT_EQ(3, pair.changed);
	EXPECT_EQ(0, pair.suppressed);
}

TEST_F(report, suppressed_pairs_are_counted_but_not_reported)
{
	struct ff_pair pair;

	ASSERT_EQ(0, ff_set("suppress",
			    "ffx_fib_check/ffx_fib_use ffx_ec_use/ffx_ec_check ffx_vbox/ffx_vbox"));
	ASSERT_EQ(FFX_CHANGED, ffx_shape_race(&self->fx, FFX_SHAPE_FIB));
	EXPECT_EQ(0, reports_since(self->mark));
	ASSERT_TRUE(ff_find_pair(&pair, ".*", "ffx_fib_check", "ffx_fib_use"));
	EXPECT_EQ(1, pair.count);
	EXPECT_EQ(1, pair.suppressed);

	/* Neither the reverse order nor a prefix matches. */
	ASSERT_EQ(FFX_CHANGED, ffx_shape_race(&self->fx, FFX_SHAPE_EC));
	ASSERT_EQ(FFX_CHANGED, ffx_shape_race(&self->fx, FFX_SHAPE_VBOX));
	EXPECT_EQ(2, reports_since(self->mark));

	ASSERT_EQ(0, ff_set("suppress", ""));
	ASSERT_EQ(FFX_CHANGED, ffx_shape_race(&self->fx, FFX_SHAPE_FIB));
	EXPECT_EQ(1, reports_since(self->mark));
}

/* Four get_user() sites, one for each width, make sixteen pairs. */
static int run_sixteen_pairs(struct ffx *fx, char *buf)
{
	ffx_reset(fx);
	for (int i = 0; i < 16; i++) {
		ffx_add(fx, FFX_GET, buf + 64 * i, 1 << (i / 4));
		ffx_add(fx, FFX_GET, buf + 64 * i, 1 << (i % 4));
	}
	return ffx_run(fx);
}

TEST_F(report, the_rate_limit_delays_and_loses_nothing)
{
	double start = ff_now();
	int early;

	ASSERT_EQ(0, run_sixteen_pairs(&self->fx, self->buf));
	early = reports_since(self->mark);
	/* Printing can outlast the limit's interval on a slow console. */
	if (ff_now() - start < 4)
		EXPECT_EQ(REPORT_BURST, early);

	usleep(5200 * 1000);
	ASSERT_EQ(0, run_sixteen_pairs(&self->fx, self->buf));
	EXPECT_EQ(16, early + reports_since(self->mark));
}

TEST_F(report, names_the_caller_of_every_accessor)
{
	static const enum ffx_op ops[] = {
		FFX_COPY, FFX_COPY_NOCHECK, FFX_COPY_INATOMIC, FFX_GET, FFX_GET_NOCHECK,
		FFX_GET_UNSAFE, FFX_STRNCPY, FFX_STRNLEN, FFX_CHECK_ZEROED, FFX_COPY_STRUCT,
		FFX_ITER, FFX_CSUM, FFX_NONTEMPORAL, FFX_FLUSHCACHE, FFX_IOVEC,
	};
	struct ff_pair pair;

	ASSERT_EQ(0, ff_set("report", "off"));
	for (int i = 0; i < ARRAY_SIZE(ops); i++) {
		long long before = ff_stat("double_fetches");

		ffx_reset(&self->fx);
		for (int fetch = 0; fetch < 2; fetch++)
			ffx_add(&self->fx, ops[i], self->buf, ops[i] == FFX_IOVEC ? 16 : 8);
		ASSERT_EQ(0, ffx_run(&self->fx));
		EXPECT_LT(before, ff_stat("double_fetches"))
			TH_LOG("missed %s", ffx_op_name(ops[i]));
	}

	EXPECT_TRUE(ff_find_pair(&pair, FF_CALL(ioctl), "ffx_.*", "ffx_.*"));
	EXPECT_EQ(ff_count(ff_debug_file("pairs"), "\t" FF_CALL(ioctl) "\t") * 2,
		  ff_count(ff_debug_file("pairs"), "\tffx_"))
		TH_LOG("a site is not the fixture's:\n%s", ff_debug_file("pairs"));
}

TEST_F(report, holds_no_user_data)
{
	char *log;

	ffx_poke(&self->fx, self->buf, "QQQQQQQQ", 8);
	ffx_add(&self->fx, FFX_COPY, self->buf, 8);
	ffx_poke(&self->fx, self->buf, "ZZZZZZZZ", 8);
	ffx_add(&self->fx, FFX_GET, self->buf, 8);
	ASSERT_EQ(0, ffx_run(&self->fx));

	log = ff_log_since(self->mark);
	EXPECT_EQ(1, ff_count(log, FF_TITLE));
	/* As text, in hexadecimal and in decimal; nor the address, which defeats ASLR. */
	EXPECT_FALSE(ff_matches(log, "QQ|ZZ|(51 ?){4}|(5[aA] ?){4}|%llu|%llu|%lx",
				0x5151515151515151ULL, 0x5a5a5a5a5a5a5a5aULL,
				(unsigned long)self->buf));
	free(log);
}

TEST_F(report, a_task_name_stays_on_its_line)
{
	static const char *const names[] = {
		"\nBUG: forged\n", "\033[2J\r\b\x7f\x9b\xff", "x\" pid 1 \"", "%s%n\\",
	};

	for (int i = 0; i < ARRAY_SIZE(names); i++) {
		ASSERT_EQ(0, prctl(PR_SET_NAME, names[i]));
		/* A new pair each time, or there would be no report. */
		ASSERT_EQ(FFX_CHANGED, ffx_shape_race(&self->fx, FFX_SHAPE_HANDLE + i));
		/* Printable ASCII, with every quote and backslash escaped. */
		EXPECT_LOG("\n\nTask: \"([] !#-[^-~]|\\\\[ -~])+\" pid %d\n" RULE "$", getpid());
	}
}

TEST_F(report, a_task_name_is_no_second_title)
{
	char *log;

	/* syzkaller looks for these words anywhere in a line. */
	ASSERT_EQ(0, prctl(PR_SET_NAME, "BUG: WARNING: x"));
	ASSERT_EQ(FFX_CHANGED, ffx_shape_race(&self->fx, FFX_SHAPE_FIB));
	log = ff_log_since(self->mark);
	EXPECT_EQ(1, ff_count(log, "BUG:"));
	EXPECT_EQ(0, ff_count(log, "WARNING:"));
	free(log);
}

TEST_F(report, a_task_name_is_no_crash)
{
	ASSERT_EQ(0, prctl(PR_SET_NAME, "Kernel panic"));
	ASSERT_EQ(FFX_CHANGED, ffx_shape_race(&self->fx, FFX_SHAPE_FIB));
	EXPECT_LOG("^Task: \"\\\\x4bernel panic\"");
}

#ifdef __x86_64__
TEST_F(report, names_the_abi)
{
	void *request = ff_map_low(FFX_REQUEST_SIZE);

	ffx_shape_init(FFX_SHAPE_FIB, request);
	ASSERT_EQ(FFX_SAME, ff_syscall_i386(54, self->fx.fd, FFX_IOC_SHAPE(FFX_SHAPE_FIB),
					    (long)request));
	EXPECT_LOG("^System call i386:54 read");
	if (!ff_has_x32())
		return;

	ffx_shape_init(FFX_SHAPE_EC, request);
	ASSERT_EQ(FFX_SAME, syscall(__X32_SYSCALL_BIT | 514, self->fx.fd,
				    FFX_IOC_SHAPE(FFX_SHAPE_EC), request));
	EXPECT_LOG("^System call x32:514 read");
}
#endif

TEST_F(report, disjoint_reads_are_silent)
{
	/* Adjacent in both directions, and a gap that is filled exactly. */
	ffx_add(&self->fx, FFX_COPY, self->buf + 8, 8);
	ffx_add(&self->fx, FFX_GET, self->buf + 16, 1);
	ffx_add(&self->fx, FFX_GET, self->buf + 7, 1);
	ffx_add(&self->fx, FFX_COPY, self->buf + 20, 3);
	ffx_add(&self->fx, FFX_COPY, self->buf + 17, 3);
	/* A string ends at its NUL, whatever the word-sized loads read. */
	ffx_add(&self->fx, FFX_STRNCPY, self->buf + 64, 32);
	ffx_add(&self->fx, FFX_COPY, self->buf + 65, 7);
	ASSERT_EQ(0, ffx_run(&self->fx));

	EXPECT_EQ(0, reports_since(self->mark));
	EXPECT_EQ(0, ff_stat("double_fetches"));

	/* One byte more is enough. */
	ffx_add(&self->fx, FFX_COPY, self->buf + 22, 4);
	ASSERT_EQ(0, ffx_run(&self->fx));
	EXPECT_LOG("read 1 bytes? twice, at offset 0 ");
}

TEST_F(report, writev_of_one_buffer_twice_is_silent)
{
	static const size_t sizes[] = { 1, 100, 4096, 3 * 4096 };
	int pipes[2], sockets[2], fds[3];

	ASSERT_EQ(0, pipe(pipes));
	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
	fds[0] = pipes[1];
	fds[1] = sockets[0];
	/* Not memfd_create(), which fetches its name twice. */
	fds[2] = open("/dev/shm", O_TMPFILE | O_RDWR, 0600);

	for (int i = 0; i < ARRAY_SIZE(fds); i++) {
		for (int j = 0; j < ARRAY_SIZE(sizes); j++) {
			struct iovec iov[] = { { self->buf, sizes[j] }, { self->buf, sizes[j] } };

			ASSERT_EQ(2 * sizes[j], writev(fds[i], iov, 2));
			EXPECT_EQ(0, reports_since(self->mark))
				TH_LOG("descriptor %d, %zu bytes", i, sizes[j]);
		}
	}
	EXPECT_EQ(0, ff_stat("double_fetches"));
}

/* A payload that only leaves an extent, then a fetch of bytes that were not kept. */
static struct ffx_step *reread_payload(struct ffx *fx, char *buf)
{
	ffx_add(fx, FFX_PAYLOAD, buf, 2 * FF_PAGE);
	ffx_fill(fx, buf, 'b', 8);
	return ffx_add(fx, FFX_COPY, buf, 8);
}

TEST_F(report, detect_fails_nothing_that_enforce_refuses)
{
	struct ffx_step *second = reread_payload(&self->fx, self->buf);

	ASSERT_EQ(0, ffx_run(&self->fx));
	EXPECT_TRUE(ffx_saw(&self->fx, second, 'b'));
	EXPECT_EQ(0, ff_stat("refused"));
	EXPECT_LOG("their first value was not kept \\(not prevented\\)");

	ASSERT_EQ(0, ff_reload("report=all"));
	ASSERT_EQ(0, ffx_run(&self->fx));
	EXPECT_EQ(0, second->got);
	EXPECT_LOG("their first value was not kept \\(refused\\)");
}

/* Reads the start of @buf again, as @byte, once only a digest of its 'a's is held. */
static struct ffx_step *reread_digested(struct ffx *fx, char *buf, int byte)
{
	memset(buf, 'a', FF_BUF_SIZE);
	ffx_reset(fx);
	ffx_ballast(fx, MIN_MAX_BYTES / 2);
	ffx_add(fx, FFX_COPY, buf, FF_BUF_SIZE);
	ffx_fill(fx, buf, byte, 8);
	return ffx_add(fx, FFX_COPY, buf, 8);
}

TEST_F(report, says_what_a_digest_showed)
{
	struct ffx_step *second = reread_digested(&self->fx, self->buf, 'a');

	ASSERT_EQ(0, ff_reload("report=all max_bytes=256K"));
	ASSERT_EQ(0, ffx_run(&self->fx));
	EXPECT_TRUE(ffx_saw(&self->fx, second, 'a'));
	EXPECT_LOG("read 8 bytes twice, .* they did not change \\(replayed\\)");
	EXPECT_LE(FF_BUF_SIZE / FF_PAGE, ff_stat("digests"));

	second = reread_digested(&self->fx, self->buf, 'b');
	ASSERT_EQ(0, ff_reload("report=changed max_bytes=256K"));
	ASSERT_EQ(0, ffx_run(&self->fx));
	EXPECT_EQ(0, second->got);
	EXPECT_LOG("they changed \\(refused\\)");

	second = reread_digested(&self->fx, self->buf, 'b');
	ASSERT_EQ(0, ff_reload("mode=detect report=changed max_bytes=256K"));
	ASSERT_EQ(0, ffx_run(&self->fx));
	EXPECT_TRUE(ffx_saw(&self->fx, second, 'b'));
	EXPECT_LOG("they changed \\(not prevented\\)");
}

TEST_F(report, detect_fails_nothing_when_the_cache_is_full)
{
	struct ffx_step *scatter = ffx_too_many(&self->fx);

	ASSERT_EQ(0, ff_set("max_bytes", "256K"));
	ASSERT_EQ(0, ffx_run(&self->fx));
	EXPECT_EQ(TOO_MANY, scatter->ret);

	ASSERT_EQ(0, ff_set("mode", "enforce"));
	ASSERT_EQ(0, ffx_run(&self->fx));
	EXPECT_GT(TOO_MANY, scatter->ret);
}

TEST_F(report, routine_messages_do_not_look_like_crashes)
{
	char *log;

	ASSERT_EQ(0, ff_unload());
	ASSERT_EQ(-EINVAL, ff_load("mode=bogus"));
	ASSERT_EQ(0, ff_load(NULL));
	ASSERT_EQ(-EINVAL, ff_set("mode", "bogus"));
	ASSERT_EQ(0, prctl(PR_SET_NAME, "BUG: INFO: x"));
	reread_payload(&self->fx, self->buf);
	ASSERT_EQ(0, ffx_run(&self->fx));
	ASSERT_EQ(0, ff_set("mode", "off"));
	ASSERT_EQ(0, ff_unload());

	log = ff_log_since(self->mark);
	EXPECT_TRUE(ff_matches(log, "^firstfetch: refused a fetch"));
	EXPECT_FALSE(ff_matches(log, "BUG:|WARNING:|INFO:"))
		TH_LOG("the log holds:\n%s", log);
	free(log);
}

TEST_HARNESS_MAIN
