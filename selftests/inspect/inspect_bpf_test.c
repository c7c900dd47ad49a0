// SPDX-License-Identifier: GPL-2.0
/* With tracers=on, BPF reads of user memory share the system call's view. */
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "inspect/monitor.h"
#include "lib/harness.h"

#define MONITOR_FIXTURE(name, params)					\
	FIXTURE(name) {							\
		struct monitor *monitor;				\
	};								\
	FIXTURE_SETUP(name)						\
	{								\
		ASSERT_EQ(0, ff_reload(params));			\
		self->monitor = monitor_load();				\
		self->monitor->flip = true;				\
	}								\
	FF_UNLOADING_TEARDOWN(name);					\
	struct ff_takes_a_semicolon

/* Only x86 turns a kprobe's breakpoint into a jump. */
static int optimize_kprobes(const char *on)
{
#ifdef __x86_64__
	return ff_write_file("/proc/sys/debug/kprobes-optimization", on);
#else
	return 0;
#endif
}

/* Returns 0 if the kernel saw FLIP_PATH, and ENOENT if it saw the flip. */
static int open_watched(struct monitor *monitor)
{
	int fd = openat(AT_FDCWD, (const char *)monitor->addr, O_RDONLY);

	return fd < 0 ? errno : close(fd);
}

static void reset(struct monitor *monitor)
{
	monitor->path[FLIP_AT] = '\0';
	monitor->runs = 0;
	monitor->failed = 0;
	monitor->changed = 0;
}

/* The monitor ran once, read successfully, and saw its own flip or did not. */
#define EXPECT_READS(monitor, raw)					\
	do {								\
		EXPECT_EQ(1, (monitor)->runs);				\
		EXPECT_EQ(0, (monitor)->failed);			\
		EXPECT_EQ(raw, (monitor)->changed);			\
	} while (0)

static void monitor_attach_at_breakpoint(void)
{
	if (optimize_kprobes("0"))
		ff_die("cannot keep kprobes as breakpoints");
	monitor_attach_past_ftrace("on_kprobe");
}

MONITOR_FIXTURE(hook, NULL);

FIXTURE_VARIANT(hook) {
	const char *program;
	const char *optimize;
};

FIXTURE_VARIANT_ADD(hook, sys_enter) { "on_sys_enter" };
FIXTURE_VARIANT_ADD(hook, kprobe_at_entry) { "on_kprobe" };
FIXTURE_VARIANT_ADD(hook, kprobe_int3) { "on_kprobe", "0" };
#ifdef __x86_64__
FIXTURE_VARIANT_ADD(hook, kprobe_optimized) { "on_kprobe", "1" };
#endif

TEST_F(hook, kernel_sees_what_the_monitor_saw)
{
	struct monitor *monitor = self->monitor;

	if (variant->optimize) {
		bool optimize = *variant->optimize == '1';

		ASSERT_EQ(0, optimize_kprobes(variant->optimize));
		monitor_attach_past_ftrace(variant->program);
		EXPECT_EQ(optimize, optimize ? ff_await_kprobe_jump() : ff_kprobe_is_jump());
		EXPECT_EQ(NULL, strstr(ff_kprobe_listing(), "[FTRACE]"));
	} else {
		monitor_attach(variant->program);
	}

	for (int helper = PROBE_READ_USER; helper <= PROBE_READ_USER_STR; helper++) {
		monitor->helper = helper;
		for (int on = 0; on <= 1; on++) {
			ASSERT_EQ(0, ff_set("tracers", on ? "on" : "off"));
			reset(monitor);
			EXPECT_EQ(on ? 0 : ENOENT, open_watched(monitor));
			EXPECT_READS(monitor, !on);
		}
		EXPECT_STREQ(FLIP_PATH, monitor->seen);
		EXPECT_EQ(helper == PROBE_READ_USER ? 0 : sizeof(FLIP_PATH), monitor->result);
	}
	EXPECT_EQ(0, optimize_kprobes("1"));
}

MONITOR_FIXTURE(tracers, "tracers=on buffer_size=4096");

TEST_F(tracers, every_helper_replays_only_when_on)
{
	struct monitor *monitor = self->monitor;

	for (int helper = PROBE_READ_USER; helper <= COPY_FROM_USER; helper++) {
		monitor->helper = helper;
		for (int on = 0; on <= 1; on++) {
			ASSERT_EQ(0, ff_set("tracers", on ? "on" : "off"));
			reset(monitor);
			monitor_run("on_request");
			EXPECT_READS(monitor, !on);
		}
	}
}

TEST_F(tracers, string_kfunc_replays_only_when_on)
{
	struct ffx_step *whole, *cut, *kernel;
	char string[8];
	struct ffx fx;

	ASSERT_EQ(0, ffx_open(&fx, 0));
	whole = ffx_add(&fx, FFX_BPF_STRING, string, sizeof(string));
	cut = ffx_add(&fx, FFX_BPF_STRING, string, 3);
	ffx_fill(&fx, string, 'b', 4);
	kernel = ffx_add(&fx, FFX_COPY, string, 4);
	for (int on = 0; on <= 1; on++) {
		ASSERT_EQ(0, ff_set("tracers", on ? "on" : "off"));
		memcpy(string, "aaaa", sizeof("aaaa"));
		ASSERT_EQ(0, ffx_run(&fx));
		EXPECT_EQ(sizeof("aaaa"), whole->ret);
		EXPECT_STREQ("aaaa", (char *)ffx_data(&fx, whole));
		EXPECT_EQ(sizeof("aa"), cut->ret);
		EXPECT_STREQ("aa", (char *)ffx_data(&fx, cut));
		EXPECT_TRUE(ffx_saw(&fx, kernel, on ? 'a' : 'b'));
	}
}

TEST_F(tracers, other_modes_change_and_fail_nothing)
{
	static const char * const modes[] = { "off", "detect" };
	struct monitor *monitor = self->monitor;

	monitor->helper = PROBE_READ_USER;
	monitor->len = MONITOR_READ_MAX;
	monitor_attach("on_sys_enter");
	for (int i = 0; i < ARRAY_SIZE(modes); i++) {
		ASSERT_EQ(0, ff_set("mode", modes[i]));
		reset(monitor);
		EXPECT_EQ(ENOENT, open_watched(monitor));
		EXPECT_READS(monitor, true);
	}
}

TEST_F(tracers, sys_exit_sees_what_the_kernel_saw)
{
	monitor_attach("on_sys_exit");
	EXPECT_EQ(0, open_watched(self->monitor));
	EXPECT_READS(self->monitor, false);
}

/* A monitor writes a byte as the call begins, and another thread then replaces it. */
TEST_F(tracers, rewrite_is_no_output_of_the_call)
{
	struct monitor *monitor = self->monitor;
	const __u32 len = monitor->len;
	struct ffx fx;

	ASSERT_EQ(0, ffx_open(&fx, 0));
	ffx_fill(&fx, monitor->path + FLIP_AT, 'b', 1);
	ffx_add(&fx, FFX_COPY, monitor->path, len);
	/* So it reads only as the call ends. */
	monitor->len = 0;
	ffx_poke(&fx, &monitor->len, &len, sizeof(len));
	monitor->flip = false;
	monitor->write_result = 1;
	monitor->nr = -1;
	monitor_attach("on_rewrite");
	monitor_attach("on_any_exit");
	monitor->nr = SYS_ioctl;
	ASSERT_EQ(0, ffx_run(&fx));
	monitor->nr = -1;
	EXPECT_EQ(0, monitor->write_result);
	EXPECT_STREQ(FLIP_PATH "b", monitor->seen);
}

TEST_F(tracers, truncated_string_is_terminated)
{
	struct monitor *monitor = self->monitor;

	monitor->flip = false;
	monitor->len = sizeof("/dev");
	monitor_attach("on_sys_enter");
	/* The NUL that the helper adds must not reach the cache. */
	EXPECT_EQ(0, open_watched(monitor));
	EXPECT_EQ(sizeof("/dev"), monitor->result);
	EXPECT_STREQ("/dev", monitor->seen);
}

TEST_F(tracers, read_larger_than_a_buffer)
{
	self->monitor->helper = PROBE_READ_USER;
	self->monitor->len = MONITOR_READ_MAX;
	monitor_attach("on_sys_enter");
	/* With PREEMPT_RT no probe can allocate, so the read fails until the buffer is larger. */
	if (ff_is_realtime()) {
		EXPECT_EQ(0, open_watched(self->monitor));
		EXPECT_EQ(1, self->monitor->failed);
		EXPECT_EQ(0, ff_stat("refused"));
		ASSERT_EQ(0, ff_set("buffer_size", "64K"));
		reset(self->monitor);
	}
	EXPECT_EQ(0, open_watched(self->monitor));
	EXPECT_READS(self->monitor, false);
}

/*
 * At a breakpoint nothing can be allocated. The read covers the path, so an
 * extent left behind would fail the call.
 */
TEST_F(tracers, read_too_large_to_hold_fails_alone)
{
	struct monitor *monitor = self->monitor;

	ff_freeze_bystanders();
	monitor->helper = PROBE_READ_USER;
	monitor->len = MONITOR_READ_MAX;
	monitor_attach_at_breakpoint();
	EXPECT_EQ(0, open_watched(monitor));
	EXPECT_EQ(1, monitor->failed);
	EXPECT_EQ(1, ff_stat("monitor_failures"));
	EXPECT_TRUE(ff_all(monitor->seen, 0, MONITOR_READ_MAX));
	EXPECT_EQ(0, ff_stat("extents"));
	EXPECT_EQ(0, ff_stat("refused"));

	/* Only the string has to fit, not the buffer that it is read into. */
	reset(monitor);
	monitor->helper = PROBE_READ_USER_STR;
	EXPECT_EQ(0, open_watched(monitor));
	EXPECT_READS(monitor, false);

	ASSERT_EQ(0, ff_set("buffer_size", "64K"));
	reset(monitor);
	monitor->helper = PROBE_READ_USER;
	EXPECT_EQ(0, open_watched(monitor));
	EXPECT_READS(monitor, false);
	EXPECT_EQ(0, optimize_kprobes("1"));
}

TEST_F(tracers, page_that_is_not_resident)
{
	struct monitor *monitor = self->monitor;
	char *page = mmap(NULL, FF_PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	ASSERT_NE(MAP_FAILED, page);
	memcpy(page, FLIP_PATH, sizeof(FLIP_PATH));
	monitor->addr = (uintptr_t)page;
	monitor_attach("on_sys_enter");
	for (int helper = PROBE_READ_USER; helper <= PROBE_READ_USER_STR; helper++) {
		monitor->helper = helper;
		reset(monitor);
		ASSERT_EQ(0, madvise(page, FF_PAGE, MADV_DONTNEED));
		/* The call goes on unseen, which is why a policy must deny here. */
		EXPECT_EQ(0, open_watched(monitor));
		EXPECT_EQ(-EFAULT, monitor->result);
	}

	/* The helper that may sleep faults the page in. */
	monitor->helper = COPY_FROM_USER;
	ASSERT_EQ(0, madvise(page, FF_PAGE, MADV_DONTNEED));
	monitor_run("on_request");
	EXPECT_EQ(0, monitor->result);
	EXPECT_STREQ(FLIP_PATH, monitor->seen);
}

static int first_call_result = -1;

static int make_first_call(void *monitor)
{
	first_call_result = open_watched(monitor);
	return 0;
}

/* A probe cannot allocate, and this thread has never fetched anything. */
static int open_in_a_new_thread(struct monitor *monitor)
{
	/* pthread_create() would make calls of its own first. */
	int flags = CLONE_VM | CLONE_SIGHAND | CLONE_THREAD | CLONE_VFORK;
	char *stack = ff_map(FF_BUF_SIZE);

	if (clone(make_first_call, stack + FF_BUF_SIZE, flags, monitor) < 0)
		ff_die("cannot start a thread");
	return first_call_result;
}

TEST_F(tracers, first_call_of_a_thread)
{
	monitor_attach("on_sys_enter");
	EXPECT_EQ(0, open_in_a_new_thread(self->monitor));
	EXPECT_READS(self->monitor, false);
}

/* io_submit() has fetched by then, so the request needs a cache of its own. */
TEST_F(tracers, first_read_of_a_request)
{
	struct iocb request = {
		.aio_lio_opcode = IOCB_CMD_PWRITE,
		.aio_fildes = open("/dev/null", O_WRONLY),
		.aio_buf = (uintptr_t)"x",
		.aio_nbytes = 1,
	};
	aio_context_t context = 0;

	monitor_attach("on_null_write");
	ASSERT_EQ(0, syscall(SYS_io_setup, 1, &context));
	ASSERT_EQ(1, syscall(SYS_io_submit, context, 1, (struct iocb *[]){ &request }));
	EXPECT_READS(self->monitor, false);
}

/* Nothing but the knob sends this thread's calls down the tracing entry path. */
TEST_F(tracers, first_call_of_a_thread_under_a_kprobe)
{
	monitor_attach("on_kprobe");
	EXPECT_EQ(0, open_in_a_new_thread(self->monitor));
	EXPECT_READS(self->monitor, false);
}

TEST_F(tracers, interrupts_stay_raw)
{
	struct monitor *monitor = self->monitor;
	size_t size = 4 << 20;
	char *buf = ff_map(size);
	int zero = open("/dev/zero", O_RDONLY);

	ASSERT_LE(0, zero);
	monitor_attach_to_timer("on_timer");
	while (__atomic_load_n(&monitor->runs, __ATOMIC_RELAXED) < 100)
		ASSERT_EQ(size, read(zero, buf, size));
	__atomic_store_n(&monitor->pid, -1, __ATOMIC_SEQ_CST);

	EXPECT_EQ(0, monitor->failed);
	EXPECT_EQ(monitor->runs, monitor->changed);
}

TEST_F(tracers, monitor_is_no_double_fetch)
{
	struct monitor *monitor = self->monitor;
	long long before = ff_baseline("double_fetches");
	int log = ff_log_mark();
	char *messages;

	monitor_attach("on_sys_enter");
	ASSERT_EQ(0, ff_set("report", "all"));
	EXPECT_EQ(0, open_watched(monitor));
	EXPECT_READS(monitor, false);
	EXPECT_EQ(before, ff_stat("double_fetches"));
	/* The change that was hidden from the call is counted all the same. */
	EXPECT_LT(0, ff_stat("changed"));
	messages = ff_log_since(log);
	EXPECT_EQ(NULL, strstr(messages, "double-fetch"));
	free(messages);
}

TEST_HARNESS_MAIN
