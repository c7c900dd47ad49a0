// SPDX-License-Identifier: GPL-2.0
/* What fits in a tight memory cgroup without the module fits with it. */
#include <fcntl.h>
#include <sys/socket.h>

#include "lib/transparent.h"

#define DEFAULT_MAX_BYTES	(64 * MIB)
/* Ten times the usual size, in a cgroup that is no larger. */
#define TIMES			(SCALE > 1 ? 10 : 1)
#define MESSAGES		(TIMES * 52)
/* Each message has a scope of its own, so one must be more than the cgroup can spare. */
#define MESSAGE_SIZE		(160 * KIB)
#define EXEC_NAME		"count-arguments"
#define ARGUMENTS		150000

FF_TRANSPARENT_FIXTURE(tight, DEFAULT_MAX_BYTES);

static void expect_survived(struct __test_metadata *_metadata, struct cgroup *cgroup, pid_t child)
{
	EXPECT_EQ(0, ff_wait(child));
	EXPECT_EQ(0, cgroup_get(cgroup, "memory.events", "oom"));
}

static bool send_messages(const struct cgroup *cgroup, int sock, char *data)
{
	struct mmsghdr messages[MESSAGES];
	struct iovec iov[MESSAGES];

	for (int i = 0; i < MESSAGES; i++) {
		iov[i] = (struct iovec){ data + i * MESSAGE_SIZE, MESSAGE_SIZE };
		messages[i].msg_hdr = (struct msghdr){ .msg_iov = &iov[i], .msg_iovlen = 1 };
	}
	cgroup_squeeze(cgroup, 2 * MIB);
	return sendmmsg(sock, messages, MESSAGES, 0) == MESSAGES;
}

/* With zero_copy=0 the messages get no help from their payload mark. */
static void expect_sendmmsg(struct __test_metadata *_metadata, const char *zero_copy)
{
	char *data = pattern_map(MESSAGES * MESSAGE_SIZE), *message = ff_map(MESSAGE_SIZE);
	struct cgroup cgroup;
	int fds[2], arrived = 0;
	pid_t child;

	if (ff_loaded())
		ASSERT_EQ(0, ff_set("zero_copy", zero_copy));
	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_SEQPACKET, 0, fds));
	cgroup_create(&cgroup);
	child = cgroup_fork(&cgroup);
	if (!child)
		_exit(!send_messages(&cgroup, fds[1], data));
	close(fds[1]);
	for (int i = 0; read(fds[0], message, MESSAGE_SIZE) == MESSAGE_SIZE; i++)
		arrived += !memcmp(message, data + i * MESSAGE_SIZE, MESSAGE_SIZE);
	EXPECT_EQ(MESSAGES, arrived);
	expect_survived(_metadata, &cgroup, child);
	cgroup_destroy(&cgroup);
}

SIZE_TEST(tight, sendmmsg)
{
	expect_sendmmsg(_metadata, "1");
}

SIZE_TEST(tight, sendmmsg_without_zero_copy)
{
	expect_sendmmsg(_metadata, "0");
	EXPECT_DIGESTS();
}

static bool arguments_arrived(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		if (argv[i][0] != 'a' + i % 26 || argv[i][1])
			return false;
	return argc == ARGUMENTS;
}

/* The kernel reads the pointers twice and each string twice, and needs 1.4 MiB for them. */
SIZE_TEST(tight, execve)
{
	char **argv = ff_map((ARGUMENTS + 1) * sizeof(*argv)), *text = ff_map(2 * ARGUMENTS);
	struct cgroup cgroup;
	pid_t child;

	argv[0] = EXEC_NAME;
	for (int i = 1; i < ARGUMENTS; i++)
		argv[i] = memset(text + 2 * i, 'a' + i % 26, 1);
	cgroup_create(&cgroup);
	child = cgroup_fork(&cgroup);
	if (!child) {
		cgroup_squeeze(&cgroup, 4 * MIB);
		execve("/proc/self/exe", argv, argv + ARGUMENTS);
		_exit(errno);
	}
	expect_survived(_metadata, &cgroup, child);
	cgroup_destroy(&cgroup);
}

/* Fetches @size bytes, sleeps while it takes most of the headroom, and fetches them again. */
static bool allocate_during_a_call(const struct cgroup *limited, struct ffx *fx, size_t size)
{
	const long long headroom = 4 * MIB;
	struct ffx_step *first, *second;

	first = ffx_ballast(fx, size);
	ffx_pause(fx);
	second = ffx_ballast(fx, size);
	cgroup_squeeze(limited, headroom);
	ffx_start(fx);
	if (ffx_await(fx))
		return false;
	memset(ff_map(headroom * 3 / 4), 1, headroom * 3 / 4);
	return !ffx_go(fx) && !ffx_finish(fx) && first->ret == 1 && second->ret == 1;
}

/* As in a container, the task is in a cgroup below the one that has the limit. */
SIZE_TEST(tight, program_keeps_its_headroom_during_a_call)
{
	struct cgroup outer, inner;
	struct ffx fx;
	pid_t child;

	ASSERT_EQ(0, ffx_open(&fx, 0));
	cgroup_create(&outer);
	cgroup_create_below(&inner, &outer, 'a');
	child = cgroup_fork(&inner);
	if (!child)
		_exit(!allocate_during_a_call(&outer, &fx, TIMES * 8 * MIB));
	expect_survived(_metadata, &outer, child);
	EXPECT_EQ(0, cgroup_remove(&inner));
	cgroup_destroy(&outer);
	EXPECT_DIGESTS();
}

/* Fills @cgroup, which the task is in, to its limit with clean page cache, as most containers are. */
static void fill_with_cache(const struct cgroup *cgroup, int disk)
{
	static char block[64 * KIB];

	cgroup_squeeze(cgroup, 4 * MIB);
	for (int i = 0; i < 8 * MIB / sizeof(block); i++)
		must(read(disk, block, sizeof(block)), "cannot read the disk");
}

/* Reads a field from each of many pages, writes over its second half, and reads the first again. */
static bool reread_beside_outputs(struct ffx *fx, const struct cgroup *cgroup, int disk)
{
	const size_t pages = 64, len = 64 * KIB / pages;
	char *buf = memset(ff_map(pages * FF_PAGE), 'a', pages * FF_PAGE);
	struct ffx_step *again;

	ffx_scatter(fx, buf, len, pages, FF_PAGE);
	for (int i = 0; i < pages; i++)
		ffx_own_output(fx, buf + i * FF_PAGE + len / 2, 'b', FFX_BY_COPY);
	again = ffx_scatter(fx, buf, len / 2, pages, FF_PAGE);
	if (disk < 0)
		cgroup_squeeze(cgroup, 768 * KIB);
	else
		fill_with_cache(cgroup, disk);
	return !ffx_run(fx) && again->ret == pages && ff_all(ffx_data(fx, again), 'a', again->got);
}

static void expect_outputs_harmless(struct __test_metadata *_metadata, int disk)
{
	struct cgroup cgroup;
	struct ffx fx;
	pid_t child;

	ASSERT_EQ(0, ffx_open(&fx, 0));
	cgroup_create(&cgroup);
	child = cgroup_fork(&cgroup);
	if (!child)
		_exit(!reread_beside_outputs(&fx, &cgroup, disk));
	expect_survived(_metadata, &cgroup, child);
	if (disk >= 0)
		EXPECT_LT(0, cgroup_get(&cgroup, "memory.events", "max"));
	cgroup_destroy(&cgroup);
}

SIZE_TEST(tight, outputs_over_64_kib_of_arguments)
{
	expect_outputs_harmless(_metadata, -1);
}

SIZE_TEST(tight, outputs_over_64_kib_of_arguments_at_the_limit)
{
	int backing = memfd_create("disk", 0);

	ASSERT_EQ(0, ftruncate(backing, 8 * MIB));
	expect_outputs_harmless(_metadata, ff_open_loop(backing, O_RDONLY));
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[0], EXEC_NAME))
		return !arguments_arrived(argc, argv);
	return test_harness_run(argc, argv);
}
