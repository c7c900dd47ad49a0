// SPDX-License-Identifier: GPL-2.0
/* Large calls complete as they do without the module, and payload takes little memory. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "lib/bounded.h"

#define TIMEOUT 200

FF_FIXTURE(bounded);

TEST_F_TIMEOUT(bounded, file, TIMEOUT)
{
	expect_bounded_write(_metadata, SINK_TMPFS, 256 * MIB, 1);
}

TEST_F_TIMEOUT(bounded, tty, TIMEOUT)
{
	expect_bounded_write(_metadata, SINK_TTY, 4 * MIB, 1);
}

TEST_F_TIMEOUT(bounded, fuse, TIMEOUT)
{
	expect_bounded_write(_metadata, SINK_FUSE, 32 * MIB, 1);
}

/* The buffer is larger than the limit, so that it comes back as both pins and an extent. */
TEST_F_TIMEOUT(bounded, repeated_iovec_to_a_pipe, TIMEOUT)
{
	ASSERT_EQ(0, ff_set("pin_limit", "512K"));
	expect_bounded_write(_metadata, SINK_PIPE, MIB + 1, 32);
}

TEST_F_TIMEOUT(bounded, repeated_iovec_to_a_socket, TIMEOUT)
{
	expect_bounded_write(_metadata, SINK_UNIX, MIB + 1, 32);
}

TEST_F_TIMEOUT(bounded, repeated_iovec_to_a_file, TIMEOUT)
{
	expect_bounded_write(_metadata, SINK_TMPFS, MIB + 1, 32);
}

/*
 * The source is unaligned and not faulted in, so the kernel's first attempt at
 * a page often stops half-way, and it starts that page again.
 */
static void expect_bounded_uffd_copy(struct __test_metadata *_metadata, int sharing)
{
	const size_t size = 32 * MIB;
	char *to = mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
	char *from = pattern_map(size + FF_PAGE) + 1001;
	struct uffdio_copy copy = { .dst = (uintptr_t)to, .src = (uintptr_t)from, .len = size };
	struct ff_stall stall;
	struct meter meter;

	ASSERT_EQ(0, ff_stall_init(&stall, to, size));
	meter_start(&meter);
	EXPECT_EQ(0, ioctl(stall.uffd, UFFDIO_COPY, &copy));
	EXPECT_GE(PAYLOAD_OVERHEAD, meter_stop(&meter, SYS_ioctl));
	ASSERT_EQ(size, copy.copy);
	EXPECT_EQ(0, memcmp(to, from, size));
}

TEST_F_TIMEOUT(bounded, uffdio_copy_to_private_memory, TIMEOUT)
{
	expect_bounded_uffd_copy(_metadata, MAP_PRIVATE);
}

TEST_F_TIMEOUT(bounded, uffdio_copy_to_shared_memory, TIMEOUT)
{
	expect_bounded_uffd_copy(_metadata, MAP_SHARED);
}

/* The image is the fixture, followed by padding that the loader copies and ignores. */
TEST_F_TIMEOUT(bounded, init_module, TIMEOUT)
{
	const size_t size = 32 * MIB;
	char *image = ff_map(size);
	struct meter meter;

	ASSERT_LT(0, ff_read_file(getenv("FIRSTFETCH_FIXTURE_KO"), image, size));
	ffx_close(&self->fx);
	ASSERT_EQ(0, syscall(SYS_delete_module, FFX_NAME, O_NONBLOCK));

	meter_start(&meter);
	EXPECT_EQ(0, syscall(SYS_init_module, image, size, ""));
	EXPECT_GE(PAYLOAD_OVERHEAD, meter_stop(&meter, SYS_init_module));
	EXPECT_EQ(0, access(FFX_DEVICE, F_OK));
}

static ssize_t write_into_hole(struct __test_metadata *_metadata, enum sink_kind kind)
{
	const size_t mapped = 12 * FF_PAGE, len = 20 * FF_PAGE;
	char *buf = pattern_map(len + FF_PAGE) + 100;
	struct sink sink;
	ssize_t written;

	sink_open(&sink, kind, buf, len);
	ASSERT_EQ(0, munmap(buf - 100 + mapped, FF_PAGE));
	written = write(sink.fd, buf, len);
	if (written < 0)
		written = -errno;
	EXPECT_EQ(written < 0 ? 0 : written, sink_close(&sink));
	EXPECT_GT((ssize_t)mapped, written);
	return written;
}

TEST_F(bounded, write_stops_at_a_hole_as_without_the_module)
{
	ssize_t written[SINK_TMPFS + 1];

	ASSERT_EQ(0, ff_set("pin_limit", "1M"));
	for (int kind = 0; kind < ARRAY_SIZE(written); kind++)
		written[kind] = write_into_hole(_metadata, kind);
	EXPECT_LT(0, ff_stat("fetches"));
	EXPECT_EQ(0, ff_stat("refused"));

	ASSERT_EQ(0, ff_unload());
	for (int kind = 0; kind < ARRAY_SIZE(written); kind++) {
		EXPECT_EQ(write_into_hole(_metadata, kind), written[kind])
			TH_LOG("sink %d", kind);
	}
}

/* These are no payload: they are copied, within max_bytes. */
FF_CONTROLLED_FIXTURE(large);

TEST_F_TIMEOUT(large, poll_on_100000_descriptors, TIMEOUT)
{
	const int count = 100000;
	struct rlimit limit = { count + 100, count + 100 };
	struct pollfd *polled = ff_map(count * sizeof(*polled));
	int fds[2], wrong = 0;

	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &limit));
	ASSERT_EQ(0, pipe(fds));
	for (int i = 0; i < count; i++)
		polled[i] = (struct pollfd){ dup(fds[i % 2]), POLLIN | POLLOUT };

	EXPECT_EQ(count / 2, poll(polled, count, 0));
	for (int i = 0; i < count; i++)
		wrong += polled[i].revents != (i % 2 ? POLLOUT : 0);
	EXPECT_EQ(0, wrong);
}

/* What the path, the arguments and their pointers may take, whatever the stack limit. */
#define EXEC_LIMIT	(6 * MIB)
#define EXEC_PATH	"/proc/self/exe"
#define EXEC_NAME	"check-arguments"

static size_t exec_cost(size_t len)
{
	return sizeof(char *) + len + 1;
}

/* In the new program: whether it got EXEC_LIMIT bytes' worth of the right arguments. */
static bool arguments_arrived(char **argv)
{
	size_t total = sizeof(EXEC_PATH) + exec_cost(strlen(*argv));

	while (*++argv) {
		if (!ff_all(*argv, 'a', strlen(*argv)))
			return false;
		total += exec_cost(strlen(*argv));
	}
	return total == EXEC_LIMIT;
}

/*
 * Executes this program with @total bytes of arguments, all but the last @len
 * long, with gaps that make each a range of its own. Returns execve()'s errno,
 * or else 0 if they all arrived.
 */
static int exec_with(size_t total, size_t len)
{
	struct rlimit unlimited = { RLIM_INFINITY, RLIM_INFINITY };
	size_t left = total - sizeof(EXEC_PATH) - exec_cost(strlen(EXEC_NAME));
	pid_t child = fork();
	char **argv, **arg, *text;

	if (child)
		return ff_wait(child);

	argv = ff_map((left / exec_cost(len) + 3) * sizeof(*argv));
	text = ff_map((left / exec_cost(len) + 2) * (len + 2) + FF_PAGE);
	argv[0] = EXEC_NAME;
	for (arg = argv + 1; left; arg++) {
		size_t this_len = left < exec_cost(len) + exec_cost(0) ? left - exec_cost(0) : len;

		*arg = memset(text, 'a', this_len);
		text += this_len + 2;
		left -= exec_cost(this_len);
	}
	if (!setrlimit(RLIMIT_STACK, &unlimited))
		execve(EXEC_PATH, argv, arg);
	_exit(errno);
}

TEST_F_TIMEOUT(large, execve_with_long_arguments, TIMEOUT)
{
	EXPECT_EQ(0, exec_with(EXEC_LIMIT, 100000));
	EXPECT_EQ(E2BIG, exec_with(EXEC_LIMIT + 1, 100000));
}

/* The most ranges that an execve() can fetch: some 700,000. */
TEST_F_TIMEOUT(large, execve_with_empty_arguments, TIMEOUT)
{
	EXPECT_EQ(0, exec_with(EXEC_LIMIT, 0));
	EXPECT_EQ(E2BIG, exec_with(EXEC_LIMIT + 1, 0));
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[0], EXEC_NAME))
		return !arguments_arrived(argv);
	return test_harness_run(argc, argv);
}
