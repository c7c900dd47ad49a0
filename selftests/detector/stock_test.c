// SPDX-License-Identifier: GPL-2.0
/*
 * The detector on stock kernel code: it finds the double fetches that are known
 * to be there, and none in calls that only look as if they had one.
 */
#include <fcntl.h>
#include <limits.h>
#include <linux/ethtool.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <linux/perf_event.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "lib/controls.h"
#include "lib/harness.h"

#ifndef SYS_statmount
#define SYS_statmount 457
#endif

FIXTURE(stock) {
	int sockets[2];
	int file;
};

FIXTURE_SETUP(stock)
{
	ff_freeze_bystanders();
	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_DGRAM, 0, self->sockets));
	/* Before the module is there: memfd_create() fetches the name twice. */
	self->file = memfd_create("stock", 0);
	ASSERT_LE(0, self->file);
	ff_mount_debug();
	ASSERT_EQ(0, ff_reload("mode=detect"));
}

FF_UNLOADING_TEARDOWN(stock);

/* Which functions are inlined varies with the compiler, so a pattern allows their callers. */
#define EXPECT_PAIR(syscall, first, second) do {				\
	struct ff_pair pair;							\
										\
	EXPECT_TRUE(ff_find_pair(&pair, syscall, first, second))		\
		TH_LOG("the pairs are:\n%s", ff_debug_file("pairs"));		\
} while (0)

#define EXPECT_SILENCE() do {							\
	long long count = ff_stat("double_fetches");				\
										\
	EXPECT_EQ(0, count)							\
		TH_LOG("the pairs are:\n%s", ff_debug_file("pairs"));		\
} while (0)

TEST_F(stock, execve)
{
	pid_t child = fork();

	if (!child)
		_exit(execl("/bin/true", "true", "argument", NULL));
	ASSERT_EQ(0, ff_wait(child));
	EXPECT_PAIR(FF_CALL(execve), "count.*|get_user_arg_ptr.*|do_execveat_common.*",
		    "copy_strings.*|get_user_arg_ptr.*");
	EXPECT_PAIR(FF_CALL(execve), "copy_strings.*", "copy_strings.*");
}

TEST_F(stock, getsockopt)
{
	socklen_t len = sizeof(int);
	int type;

	ASSERT_EQ(0, getsockopt(self->sockets[0], SOL_SOCKET, SO_TYPE, &type, &len));
	EXPECT_PAIR(FF_CALL(getsockopt), "do_sock_getsockopt", "sk_getsockopt");
}

TEST_F(stock, recvmsg_with_a_name)
{
	struct sockaddr_un name;
	struct msghdr msg = { .msg_name = &name, .msg_namelen = sizeof(name) };

	ASSERT_EQ(0, send(self->sockets[0], "", 0, 0));
	ASSERT_EQ(0, recvmsg(self->sockets[1], &msg, 0));
	EXPECT_PAIR(FF_CALL(recvmsg), ".*copy_msghdr.*|.*sys_recvmsg", "move_addr_to_user|.*sys_recvmsg");
}

TEST_F(stock, sched_setattr)
{
	uint32_t attr[12] = { sizeof(attr) };

	ASSERT_EQ(0, syscall(SYS_sched_setattr, 0, attr, 0));
	EXPECT_PAIR(FF_CALL(sched_setattr), "sched_copy_attr|.*sched_setattr", "sched_copy_attr|.*sched_setattr");
}

TEST_F(stock, perf_event_open)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE, .size = sizeof(attr) };

	ASSERT_LE(0, syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0));
	EXPECT_PAIR(FF_CALL(perf_event_open), "perf_copy_attr", "perf_copy_attr");
}

TEST_F(stock, statmount)
{
	uint64_t request[3] = { sizeof(request) };

	/* The mount ID is checked after both fetches. */
	ASSERT_EQ(-1, syscall(SYS_statmount, request, NULL, 0, 0));
	EXPECT_PAIR(FF_CALL(statmount), "copy_mnt_id_req|.*statmount", "copy_mnt_id_req|.*statmount");
}

TEST_F(stock, dedupe_range)
{
	struct file_dedupe_range range = {};

	/* The file system has its say after both fetches. */
	ioctl(memfd_create("dedupe", 0), FIDEDUPERANGE, &range);
	EXPECT_PAIR(FF_CALL(ioctl), "ioctl_file_dedupe_range|do_vfs_ioctl|.*sys_ioctl",
		    "ioctl_file_dedupe_range|do_vfs_ioctl|.*sys_ioctl");
}

TEST_F(stock, mount_type)
{
	ASSERT_EQ(-1, syscall(SYS_mount, NULL, "/", "no_such_type", 0, NULL));
	ASSERT_EQ(ENODEV, errno);
	EXPECT_PAIR(FF_CALL(mount), "strndup_user|.*sys_mount", "strndup_user|.*sys_mount");
}

TEST_F(stock, long_path)
{
	char path[PATH_MAX] = {};

	memset(path, '/', sizeof(path) - 1);
	ASSERT_EQ(0, syscall(SYS_faccessat, AT_FDCWD, path, F_OK));
	/* Linux 7.3 goes on from where its short buffer ended. */
	if (ff_linux_major() >= 7)
		EXPECT_SILENCE();
	else
		EXPECT_PAIR(FF_CALL(faccessat), "getname_flags.*", "getname_flags.*");
}

TEST_F(stock, ethtool)
{
	struct ethtool_sset_info info = { .cmd = ETHTOOL_GSSET_INFO };
	struct ifreq ifr = { .ifr_name = "lo", .ifr_data = (void *)&info };

	ASSERT_EQ(0, ioctl(self->sockets[0], SIOCETHTOOL, &ifr));
	EXPECT_PAIR(FF_CALL(ioctl), "dev_ethtool", "ethtool_get_sset_info");
}

#ifdef __x86_64__
TEST_F(stock, compat_sendmsg)
{
	struct {
		uint32_t name, namelen, iov, iovlen, control, controllen, flags;
		uint32_t cmsg_len, cmsg_level, cmsg_type, fd;
	} *msg = ff_map_low(FF_PAGE);

	msg->control = (uintptr_t)&msg->cmsg_len;
	msg->controllen = 16;
	msg->cmsg_len = 16;
	msg->cmsg_level = SOL_SOCKET;
	msg->cmsg_type = SCM_RIGHTS;
	msg->fd = STDERR_FILENO;
	ASSERT_EQ(0, ff_syscall_i386(FF_I386_SENDMSG, self->sockets[0], (long)msg, 0));
	EXPECT_PAIR("i386:370", "cmsghdr_from_user_compat_to_kern",
		    "cmsghdr_from_user_compat_to_kern");
}
#endif

TEST_F(stock, file_handle_is_silent)
{
	struct file_handle *handle = ff_map(FF_PAGE);
	int fd = self->file, mount_id;

	handle->handle_bytes = MAX_HANDLE_SZ;
	ASSERT_EQ(0, name_to_handle_at(fd, "", handle, &mount_id, AT_EMPTY_PATH));
	ASSERT_LE(0, open_by_handle_at(fd, handle, O_RDONLY));
	EXPECT_SILENCE();
}

TEST_F(stock, copy_struct_from_user_is_silent)
{
	/* Larger than the kernel's, so that the tail is checked for zeroes. */
	struct open_how how[3] = {};

	ASSERT_LE(0, syscall(SYS_openat2, AT_FDCWD, "/", how, sizeof(how)));
	EXPECT_SILENCE();
}

TEST_F(stock, fault_in_then_copy_is_silent)
{
	char *buf = mmap(NULL, FF_BUF_SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd = self->file;

	ASSERT_EQ(100, write(fd, buf, 100));
	ASSERT_EQ(FF_BUF_SIZE, write(fd, buf, FF_BUF_SIZE));
	EXPECT_SILENCE();
}

TEST_HARNESS_MAIN
