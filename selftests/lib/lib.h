/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Helpers shared by the selftests.
 *
 * A function that returns int gives 0 or a negative errno. One that has no way
 * to return an error ends the test through ff_die().
 */
#ifndef FIRSTFETCH_SELFTESTS_LIB_H
#define FIRSTFETCH_SELFTESTS_LIB_H

#include <kselftest.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/types.h>

#include "../fixture/fixture.h"
#include "arch.h"

/* The kernel's page size, which the Makefile knows. */
#ifndef FF_PAGE
#define FF_PAGE		4096UL
#endif
#define FF_SYSFS	"/sys/kernel/firstfetch"
/* Seconds after which a wait gives up. Only a failing test should ever use them all. */
#define FF_PATIENCE	60

/* util.c */

/* Whether the kernel has PREEMPT_RT. */
bool ff_is_realtime(void);

/* Prints a message with strerror(errno), and fails the test. */
__noreturn __printf(1, 2) void ff_die(const char *fmt, ...);
/* Reads a file into @buf as a string. Returns its length or a negative errno. */
ssize_t ff_read_file(const char *path, char *buf, size_t size);
int ff_write_file(const char *path, const char *text);
/* Private anonymous memory, already faulted in. */
void *ff_map(size_t size);
/* Whether all @len bytes equal @byte. */
bool ff_all(const void *buf, int byte, size_t len);
/* Monotonic time in seconds. */
double ff_now(void);
/* Starts a thread. */
pthread_t ff_spawn(void *(*fn)(void *), void *arg);
/* Reaps a child. Returns its exit status, or 128 plus the fatal signal. */
int ff_wait(pid_t pid);
/* Waits until thread @tid sleeps in system call @nr; -ETIMEDOUT after FF_PATIENCE. */
int ff_wait_blocked(pid_t tid, long nr);
/* The whole number in environment variable @name, or @fallback if that is not set. */
unsigned long ff_env(const char *name, unsigned long fallback);
/* Whether x32 calls work. Distributions often leave them out; entry_test then says so. */
bool ff_has_x32(void);
/* The first number of the running kernel's release. */
int ff_linux_major(void);

/* loop.c */

/* Opens, with @flags, a block device whose bytes are those of @backing. It goes when closed. */
int ff_open_loop(int backing, int flags);

/* bystanders.c */

/*
 * Stops every other program until this test ends, so that only the test moves
 * the counters. What it prints meanwhile must fit in a pipe.
 */
void ff_freeze_bystanders(void);
/* ff_stat(), as the start of a difference that no other program adds to. */
long long ff_baseline(const char *name);

/* module.c */

/* Inserts $FIRSTFETCH_KO. @params is as for insmod, and may be NULL. */
int ff_load(const char *params);
/* Removes the module. Succeeds if it is not loaded. */
int ff_unload(void);
/* ff_unload(), then ff_load(): default knobs and zeroed counters. */
int ff_reload(const char *params);
bool ff_loaded(void);
/* Inserts $FIRSTFETCH_FIXTURE_KO unless it is there already. */
int ff_load_fixture(void);
int ff_set(const char *knob, const char *value);
int ff_set_num(const char *knob, unsigned long long value);
/* A knob's text without the newline, valid until this thread's next ff_get(). */
const char *ff_get(const char *knob);
long long ff_get_num(const char *knob);
/* A counter in stats/. */
long long ff_stat(const char *name);

/* klog.c */

/* Returns a descriptor that marks the present end of the kernel log. */
int ff_log_mark(void);
/*
 * The messages since @mark, one per line, without prefixes; free() the result.
 * Moves the mark to the end of the log.
 */
char *ff_log_since(int mark);

/* kcore.c */

/* Copies from the kernel's address @addr. */
void ff_read_kernel(uint64_t addr, void *buf, size_t len);

/* kprobes.c: the one kprobe that the test has set */

/* Its line in debugfs, valid until the next call. */
const char *ff_kprobe_listing(void);
/* Whether it is a jump or rides on ftrace, and so is no breakpoint. */
bool ff_kprobe_is_jump(void);
/* The kernel turns a breakpoint into a jump in the background. False after FF_PATIENCE. */
bool ff_await_kprobe_jump(void);

/* flipper.c: a thread that keeps storing two values in turn */

struct ff_flipper {
	pthread_t thread;
	void *addr;
	size_t size;
	uint64_t values[2];
	bool running;
	bool stop;
};

/* @size is 1, 2, 4 or 8. Returns once the thread runs. */
void ff_flipper_start(struct ff_flipper *flipper, void *addr, size_t size,
		      uint64_t a, uint64_t b);
/* Leaves @a in memory. */
void ff_flipper_stop(struct ff_flipper *flipper);

/* stall.c: memory whose first touch blocks, in the kernel too, until released */

struct ff_stall {
	int uffd;
	char *addr;
	size_t size;
};

/* Stalls the private anonymous pages at @addr, and discards their contents. */
int ff_stall_init(struct ff_stall *stall, void *addr, size_t size);
/* Blocks until some task is stalled. */
int ff_stall_await(struct ff_stall *stall);
/* Fills every page with @byte, which lets the task go on. */
int ff_stall_release(struct ff_stall *stall, int byte);
/* The same with given contents, as long as the stalled range. */
int ff_stall_supply(struct ff_stall *stall, const void *contents);
void ff_stall_destroy(struct ff_stall *stall);

/*
 * script.c: building and running the fixture's scripts
 *
 *	first = ffx_add(&fx, FFX_COPY, buf, 8);
 *	ffx_fill(&fx, buf, 'b', 8);
 *	second = ffx_add(&fx, FFX_GET, buf, 8);
 *	ASSERT_EQ(0, ffx_run(&fx));
 *	EXPECT_TRUE(ffx_saw(&fx, second, 'a'));
 */

struct ffx {
	int fd;
	struct ffx_script *script;
	size_t data_size;
	size_t data_used;
	pthread_t thread;
	int result;
};

/* Loads the fixture and opens it, with room for @data_size bytes (0: 128 KiB). */
int ffx_open(struct ffx *fx, size_t data_size);
void ffx_close(struct ffx *fx);
/* Empties the script. */
void ffx_reset(struct ffx *fx);
/* Appends a step. Set its ->arg afterwards, if it takes one. */
struct ffx_step *ffx_add(struct ffx *fx, enum ffx_op op, const void *addr, size_t len);
struct ffx_step *ffx_scatter(struct ffx *fx, const void *addr, size_t len,
			     size_t count, ssize_t stride);
struct ffx_step *ffx_interleave(struct ffx *fx, const void *addr, size_t len,
				size_t count, ssize_t stride);
/* Appends a fetch of @len zeros, to use up the copy budget. It needs no room, and returns 1. */
struct ffx_step *ffx_ballast(struct ffx *fx, size_t len);
#define FFX_MAX_BALLAST (1UL << 30)
/* Gives the last step @len more bytes of room. */
void ffx_reserve(struct ffx *fx, size_t len);
/* Appends a write of 8 times @byte that the provider knows to be the call's own. */
struct ffx_step *ffx_own_output(struct ffx *fx, void *addr, int byte, enum ffx_writer writer);
/* Appends a change at @addr, to @bytes or to @len times @byte, as if by another thread. */
struct ffx_step *ffx_poke(struct ffx *fx, void *addr, const void *bytes, size_t len);
struct ffx_step *ffx_fill(struct ffx *fx, void *addr, int byte, size_t len);
struct ffx_step *ffx_write_fd(struct ffx *fx, int fd, const void *addr, size_t len);
struct ffx_step *ffx_sleep(struct ffx *fx, unsigned int usecs);
struct ffx_step *ffx_pause(struct ffx *fx);
/* The bytes that @step delivered. */
uint8_t *ffx_data(const struct ffx *fx, const struct ffx_step *step);
/* Whether @step delivered all it was asked for, and every byte is @byte. */
bool ffx_saw(const struct ffx *fx, const struct ffx_step *step, int byte);
const char *ffx_op_name(enum ffx_op op);
/* The fewest bytes that @step's primitive delivers, if a fault lies @room bytes into the read. */
size_t ffx_least(const struct ffx_step *step, size_t room);
/* Whether the primitive returns how far it got. */
bool ffx_is_partial(enum ffx_op op);

int ffx_run(struct ffx *fx);
/* Runs the script in a new thread. ffx_finish() joins it and gives its result. */
void ffx_start(struct ffx *fx);
int ffx_finish(struct ffx *fx);
/* Blocks until the script, or a paused shape, has reached a pause. */
int ffx_await(struct ffx *fx);
int ffx_go(struct ffx *fx);

/* shapes.c: valid requests for the fixture's bug shapes */

struct ffx_shape_info {
	const char *name;
	/* The kernel functions that make the two fetches. */
	const char *first;
	const char *second;
	/* The byte that is fetched twice; a value that passes the check, and another. */
	size_t offset;
	uint8_t good;
	uint8_t bad;
};

#define FFX_REQUEST_SIZE 128

extern const struct ffx_shape_info ffx_shapes[FFX_NR_SHAPES];

/* Writes a valid request to the FFX_REQUEST_SIZE aligned bytes at @request. */
void ffx_shape_init(enum ffx_shape shape, void *request);
/*
 * Makes one call, while another thread changes the request between its two
 * fetches. Returns FFX_SAME, FFX_CHANGED or a negative errno.
 */
int ffx_shape_race(struct ffx *fx, enum ffx_shape shape);

#endif /* FIRSTFETCH_SELFTESTS_LIB_H */
