// SPDX-License-Identifier: GPL-2.0
/* Writes past the copy budget complete through a file system that has no payload mark. */
#include <sys/uio.h>

#include "lib/transparent.h"

#define LARGE	(COPY_BUDGET * 5 / 4)
#define LARGEST	(COPY_BUDGET * 5)

FF_TRANSPARENT_FIXTURE(unmarked, MAX_BYTES);

static void expect_written(struct __test_metadata *_metadata, struct ffx *fx,
			   const struct iovec *iov, int count)
{
	const uint8_t *arrived = fx->script->data;
	ssize_t total = 0, written;

	for (int i = 0; i < count; i++)
		total += iov[i].iov_len;
	memset(fx->script->data, 0, total);
	written = count == 1 ? write(fx->fd, iov->iov_base, total) : writev(fx->fd, iov, count);
	ASSERT_EQ(total, written < 0 ? -errno : written);
	for (int i = 0; i < count; arrived += iov[i++].iov_len)
		EXPECT_EQ(0, memcmp(arrived, iov[i].iov_base, iov[i].iov_len));
}

static void expect_writes_complete(struct __test_metadata *_metadata, unsigned int flags)
{
	const struct ffx_loop loop = { .window = 2 * COPY_BUDGET, .flags = flags };
	char *buf = pattern_map(LARGEST + FF_PAGE) + 777, newline = '\n';
	const struct iovec twice[] = { { buf, LARGE }, { buf, LARGE } };
	const struct iovec lines[] = {
		{ buf, LARGE }, { &newline, 1 }, { buf + 2 * LARGE, FF_PAGE }, { &newline, 1 },
	};
	struct ffx fx;

	ASSERT_EQ(0, ffx_open(&fx, LARGEST));
	ASSERT_EQ(0, ioctl(fx.fd, FFX_IOC_UNMARKED, &loop));
	expect_written(_metadata, &fx, &(struct iovec){ buf, COPY_BUDGET / 2 }, 1);
	expect_written(_metadata, &fx, &(struct iovec){ buf, LARGE }, 1);
	expect_written(_metadata, &fx, &(struct iovec){ buf, LARGEST }, 1);
	expect_written(_metadata, &fx, twice, ARRAY_SIZE(twice));
	expect_written(_metadata, &fx, lines, ARRAY_SIZE(lines));
}

#define LOOP_TEST(name, flags)					\
	SIZE_TEST(unmarked, name)				\
	{							\
		expect_writes_complete(_metadata, flags);	\
		EXPECT_DIGESTS();				\
	}							\
	struct ff_takes_a_semicolon

LOOP_TEST(faults_in, 0);
LOOP_TEST(faults_in_and_retries_blindly, FFX_LOOP_BLIND);
LOOP_TEST(touches, FFX_LOOP_TOUCH);
LOOP_TEST(touches_and_retries_blindly, FFX_LOOP_TOUCH | FFX_LOOP_BLIND);
LOOP_TEST(copies_everything_twice, FFX_LOOP_REVERT | FFX_LOOP_BLIND);

TEST_HARNESS_MAIN
