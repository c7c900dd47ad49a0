// SPDX-License-Identifier: GPL-2.0
/* With tracers=on, BPF sees what a call wrote, and its own writes are never lost silently. */
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "inspect/monitor.h"
#include "lib/harness.h"

FIXTURE(results) {
	struct monitor *monitor;
	int sockets[2];
};

FIXTURE_SETUP(results)
{
	ASSERT_EQ(0, ff_reload("tracers=on"));
	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, self->sockets));
	self->monitor = monitor_load();
	self->monitor->helper = PROBE_READ_USER;
	self->monitor->nr = -1;
	monitor_attach("on_any_enter");
	monitor_attach("on_any_exit");
}

FF_UNLOADING_TEARDOWN(results);

/* Has call @nr's entry and exit both read these bytes. */
static void aim(struct monitor *monitor, long nr, const void *addr, size_t len)
{
	monitor->addr = (uintptr_t)addr;
	monitor->enter_addr = monitor->addr;
	monitor->len = len;
	monitor->enter_len = len;
	monitor->runs = 0;
	monitor->nr = nr;
}

/* Whether the monitor ran once at an exit, and saw what is at @want. */
static bool saw(struct monitor *monitor, const void *want)
{
	monitor->nr = -1;
	return monitor->runs == 1 && !monitor->failed && !memcmp(monitor->seen, want, monitor->len);
}

TEST_F(results, outputs_that_were_read_at_entry)
{
	struct pollfd ready = { .fd = self->sockets[0], .events = POLLOUT };
	struct { int type, spare; socklen_t len; } option = { .len = 8 };
	struct { char path[32]; struct stat st; char rest[256]; } file = { "/dev/null" };
	char data[32] = "earlier contents";
	struct iovec iov = { data, sizeof(data) };
	struct msghdr msg = { .msg_iov = &iov, .msg_iovlen = 1, .msg_flags = -1 };
	struct monitor *monitor = self->monitor;
	long long changed = ff_baseline("changed");

	ASSERT_EQ(10, write(self->sockets[0], "firstother", 10));
	aim(monitor, SYS_read, data, sizeof(data));
	ASSERT_EQ(5, read(self->sockets[1], data, 5));
	EXPECT_TRUE(saw(monitor, data));
	EXPECT_STREQ("firster contents", monitor->seen);

	aim(monitor, SYS_recvmsg, &msg, sizeof(msg));
	ASSERT_EQ(5, recvmsg(self->sockets[1], &msg, 0));
	EXPECT_TRUE(saw(monitor, &msg) && !msg.msg_flags);

	aim(monitor, SYS_ppoll, &ready, sizeof(ready));
	ASSERT_EQ(1, syscall(SYS_ppoll, &ready, 1, NULL, NULL, 0));
	EXPECT_TRUE(saw(monitor, &ready) && ready.revents);

	aim(monitor, SYS_getsockopt, &option, sizeof(option));
	ASSERT_EQ(0, getsockopt(ready.fd, SOL_SOCKET, SO_TYPE, &option.type, &option.len));
	EXPECT_TRUE(saw(monitor, &option) && option.len == 4);

	/* A fixed-size copy of the path takes in the buffer that follows it. */
	aim(monitor, SYS_newfstatat, &file.st, sizeof(file.st));
	monitor->enter_addr = (uintptr_t)file.path;
	monitor->enter_len = 256;
	ASSERT_EQ(0, syscall(SYS_newfstatat, AT_FDCWD, file.path, &file.st, 0));
	EXPECT_TRUE(saw(monitor, &file.st) && S_ISCHR(file.st.st_mode));

	EXPECT_EQ(changed, ff_stat("changed"));
	EXPECT_EQ(0, ff_stat("monitor_failures"));
}

TEST_F(results, output_that_is_not_kept_stays_raw_and_is_counted)
{
	size_t size = 1 << 20;
	char *buf = memset(ff_map(size), 'a', size), *end = buf + size - 8;
	int zero = open("/dev/zero", O_RDONLY);

	aim(self->monitor, SYS_pread64, buf, 8);
	ASSERT_EQ(size, pread(zero, buf, size, 0));
	EXPECT_TRUE(saw(self->monitor, buf) && !*buf);
	EXPECT_EQ(0, ff_stat("monitor_failures"));

	aim(self->monitor, SYS_pread64, memset(end, 'a', 8), 8);
	ASSERT_EQ(size, pread(zero, buf, size, 0));
	EXPECT_TRUE(saw(self->monitor, end) && !*end);
	EXPECT_EQ(1, ff_stat("monitor_failures"));
}

TEST_F(results, the_start_of_a_large_write)
{
	size_t size = 1 << 20;
	char *buf = memset(ff_map(size), 'a', size);
	int file = memfd_create("written", 0);

	aim(self->monitor, SYS_pwrite64, buf, MONITOR_READ_MAX);
	self->monitor->enter_len = 0;
	ASSERT_EQ(size, pwrite(file, buf, size, 0));
	EXPECT_TRUE(saw(self->monitor, buf));
}

TEST_F(results, held_bytes_outlive_their_page)
{
	char *page = mmap(NULL, FF_PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	aim(self->monitor, SYS_madvise, memcpy(page, "resident", 8), 8);
	ASSERT_EQ(0, madvise(page, FF_PAGE, MADV_DONTNEED));
	EXPECT_TRUE(saw(self->monitor, "resident"));
}

TEST_F(results, a_rewrite_takes_effect_or_fails)
{
	struct monitor *monitor = self->monitor;
	char path[64] = FLIP_PATH;

	monitor_attach("on_rewrite");
	for (int approved = 0; approved <= 1; approved++) {
		path[FLIP_AT] = '\0';
		aim(monitor, SYS_openat, path, approved ? sizeof(path) : 0);
		monitor->write_result = 1;
		EXPECT_EQ(approved, openat(AT_FDCWD, path, O_RDONLY) >= 0);
		monitor->nr = -1;
		EXPECT_EQ(approved ? -EBUSY : 0, monitor->write_result);
		EXPECT_EQ(approved ? '\0' : FLIP_TO, path[FLIP_AT]);
	}
}

TEST_F(results, the_kfunc_binds_or_fails)
{
	static const struct { const char *knob, *value; bool bound; } states[] = {
		{ "tracers", "off" }, { "tracers", "on", true }, { "mode", "detect" },
		{ "mode", "enforce", true }, { "exempt_syscalls", "ioctl" },
	};
	struct ffx_step *first, *cut, *again, *kernel;
	char string[16];
	struct ffx fx;

	ASSERT_EQ(0, ffx_open(&fx, 0));
	(first = ffx_add(&fx, FFX_BPF_STRING, string, sizeof(string)))->arg = true;
	(cut = ffx_add(&fx, FFX_BPF_STRING, string, 3))->arg = true;
	ffx_own_output(&fx, string, 'b', FFX_BY_COPY);
	(again = ffx_add(&fx, FFX_BPF_STRING, string, sizeof(string)))->arg = true;
	kernel = ffx_add(&fx, FFX_COPY, string, 4);
	for (int i = 0; i < ARRAY_SIZE(states); i++) {
		bool bound = states[i].bound;

		ASSERT_EQ(0, ff_set(states[i].knob, states[i].value));
		memcpy(string, "aaaa", sizeof("aaaa"));
		ASSERT_EQ(0, ffx_run(&fx));
		EXPECT_EQ(bound ? 5 : -EOPNOTSUPP, first->ret);
		EXPECT_EQ(bound ? -ENAMETOOLONG : -EOPNOTSUPP, cut->ret);
		EXPECT_STREQ(bound ? "aaaa" : "", (char *)ffx_data(&fx, again));
		EXPECT_TRUE(ffx_saw(&fx, kernel, bound ? 'a' : 'b'));
	}
}

TEST_HARNESS_MAIN
