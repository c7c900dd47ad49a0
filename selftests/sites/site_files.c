// SPDX-License-Identifier: GPL-2.0
/* Each file system, device, queue and mapping with a payload mark is written one buffer twice. */
#include <fcntl.h>
#include <linux/if_tun.h>
#include <linux/userfaultfd.h>
#include <linux/virtio_net.h>
#include <mqueue.h>
#include <net/if.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/uio.h>

#include "sites/sites.h"

#define LEN		512
#define HUGE_PAGE	(2 << 20)
#define LONG_MESSAGE	(512 << 10)
/* tools/config/marks.config makes it of the guest's own memory. */
#define DISK		"/dev/pmem0"
#define MOUNT		"/var/tmp"

FIXTURE(files) {
	struct iovec iov[3];
};

FIXTURE_SETUP(files)
{
	ASSERT_EQ(0, ff_reload(NULL));
	isolate();
	self->iov[1] = (struct iovec){ ff_map(LEN), LEN };
	self->iov[2] = self->iov[1];
}

FF_UNLOADING_TEARDOWN(files);

/* Writes the header in iov[0], if any, and then the buffer twice. */
static void write_twice(struct __test_metadata *_metadata, const struct iovec *iov, int fd)
{
	EXPECT_PAYLOAD(iov->iov_len + 2 * LEN, writev(fd, iov, 3));
}

#define WRITE_TWICE(fd) write_twice(_metadata, self->iov, fd)

static int file_after(const char *mounting)
{
	shell(mounting);
	return MUST(open(MOUNT "/file", O_RDWR | O_CREAT | O_TRUNC, 0600));
}

TEST_F(files, block_device)
{
	WRITE_TWICE(MUST(open(DISK, O_RDWR)));
}

TEST_F(files, btrfs)
{
	WRITE_TWICE(file_after("mkfs.btrfs -qfM " DISK " && mount -t btrfs " DISK " " MOUNT));
}

TEST_F(files, compressed_ntfs)
{
	WRITE_TWICE(file_after("mkntfs -qfC " DISK " && mount -t ntfs3 " DISK " " MOUNT));
}

TEST_F(files, dax)
{
	WRITE_TWICE(file_after("mkfs.ext4 -qFb 4096 " DISK " && mount -o dax " DISK " " MOUNT));
}

TEST_F(files, cached_9p)
{
	WRITE_TWICE(file_after("mount -t 9p -o trans=virtio,cache=loose sites " MOUNT));
}

TEST_F(files, pipe_that_is_not_empty)
{
	int fds[2];

	MUST(pipe(fds));
	MUST(write(fds[1], "x", 1));
	WRITE_TWICE(fds[1]);
}

TEST_F(files, entropy_pool)
{
	WRITE_TWICE(MUST(open("/dev/urandom", O_WRONLY)));
}

static int open_tap(int flags)
{
	struct ifreq request = { .ifr_name = "tap", .ifr_flags = IFF_TAP | IFF_NO_PI };
	int fd = MUST(open("/dev/net/tun", O_RDWR | flags));

	MUST(ioctl(fd, TUNSETIFF, &request));
	shell("ip link set tap up");
	return fd;
}

TEST_F(files, tun)
{
	WRITE_TWICE(open_tap(0));
}

/* Such a frame is built in place. */
TEST_F(files, tun_without_blocking)
{
	WRITE_TWICE(open_tap(O_NONBLOCK));
}

TEST_F(files, macvtap)
{
	struct virtio_net_hdr header = {};
	char path[32];

	open_tap(0);
	shell("ip link add link tap name macvtap up type macvtap");
	snprintf(path, sizeof(path), "/dev/tap%u", if_nametoindex("macvtap"));
	self->iov[0] = (struct iovec){ &header, sizeof(header) };
	WRITE_TWICE(MUST(open(path, O_RDWR)));
}

TEST_F(files, process_vm_writev)
{
	struct iovec remote = { ff_map(2 * LEN), 2 * LEN };

	EXPECT_PAYLOAD(2 * LEN, process_vm_writev(getpid(), self->iov, 3, &remote, 1, 0));
}

/* It takes a single buffer, so the sign of payload is that only its extent is kept. */
TEST_F(files, uffdio_copy_to_a_huge_page)
{
	struct uffdio_copy copy = { .src = (uintptr_t)ff_map(HUGE_PAGE), .len = HUGE_PAGE };
	struct ff_stall stall;
	long long before;
	void *to;

	ASSERT_EQ(0, ff_write_file("/proc/sys/vm/nr_hugepages", "2"));
	to = mmap(NULL, HUGE_PAGE, PROT_READ | PROT_WRITE,
		  MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
	ASSERT_NE(MAP_FAILED, to);
	ASSERT_EQ(0, ff_stall_init(&stall, to, HUGE_PAGE));
	copy.dst = (uintptr_t)to;
	before = ff_baseline("extents");
	ASSERT_EQ(0, ioctl(stall.uffd, UFFDIO_COPY, &copy));
	EXPECT_LT(before, ff_stat("extents"));
}

/* So does a message. This one fits in the first piece that the kernel allocates. */
TEST_F(files, short_message)
{
	struct { long type; char text[LEN]; } sent = { 1, "first" }, received = {};
	long long before;
	int queue;

	MUST(unshare(CLONE_NEWIPC));
	queue = MUST(msgget(IPC_PRIVATE, 0600));
	ASSERT_EQ(0, ff_set_num("pin_threshold", LEN));
	before = ff_baseline("extents");
	ASSERT_EQ(0, msgsnd(queue, &sent, LEN, 0));
	EXPECT_LT(before, ff_stat("extents"));
	ASSERT_EQ(LEN, msgrcv(queue, &received, LEN, 0, IPC_NOWAIT));
	EXPECT_EQ(0, memcmp(&sent, &received, sizeof(sent)));
}

/* Copies of its later pieces would pass the budget, and turn to digests. */
TEST_F(files, long_message)
{
	struct mq_attr limits = { .mq_maxmsg = 1, .mq_msgsize = LONG_MESSAGE };
	char *sent = ff_map(LONG_MESSAGE), *received = ff_map(LONG_MESSAGE);
	/* An argument may lie within the payload. */
	struct timespec *timeout = (struct timespec *)(sent + LONG_MESSAGE / 2);
	long long before;
	mqd_t queue;

	MUST(unshare(CLONE_NEWIPC));
	queue = MUST(mq_open("/queue", O_RDWR | O_CREAT | O_NONBLOCK, 0600, &limits));
	memset(sent, 'x', LONG_MESSAGE);
	*timeout = (struct timespec){};
	ASSERT_EQ(0, ff_set("max_bytes", "256K"));
	before = ff_baseline("digests");
	ASSERT_EQ(0, mq_timedsend(queue, sent, LONG_MESSAGE, 0, timeout));
	EXPECT_EQ(before, ff_stat("digests"));
	ASSERT_EQ(LONG_MESSAGE, mq_receive(queue, received, LONG_MESSAGE, NULL));
	EXPECT_EQ(0, memcmp(sent, received, LONG_MESSAGE));
}

TEST_HARNESS_MAIN
