// SPDX-License-Identifier: GPL-2.0
/* The cache across fork, exec and exit. */
#include <linux/futex.h>
#include <linux/sched.h>
#include <sched.h>
#include <sys/personality.h>
#include <sys/syscall.h>

#include "lib/harness.h"

/* Where the stack of a new program ends when addresses are not randomised. */
#ifdef __aarch64__
#define STACK_TOP	(1UL << 48)
#else
#define STACK_TOP	0x7ffffffff000UL
#endif
#define THREADS		32
#define LOCKS		1000
/* What unrelated tasks may come to hold while a test runs. */
#define SLACK		(32 << 10)

FF_CONTROLLED_FIXTURE(lifetime);

/* clone3() has fetched its argument by the time it copies the task. */
TEST_F(lifetime, child_starts_with_nothing)
{
	struct clone_args *args = (struct clone_args *)self->buf;
	struct ffx_step *first, *second;
	struct ffx *fx = &self->fx;
	pid_t child;

	first = ffx_add(fx, FFX_COPY, args, sizeof(*args));
	ffx_fill(fx, args, 'b', sizeof(*args));
	second = ffx_add(fx, FFX_COPY, args, sizeof(*args));
	args->exit_signal = SIGCHLD;
	child = syscall(SYS_clone3, args, sizeof(*args));
	if (!child) {
		memset(args, 'a', sizeof(*args));
		_exit(!!ffx_run(fx));
	}
	ASSERT_EQ(0, ff_wait(child));
	EXPECT_TRUE(ffx_saw(fx, first, 'a'));
	EXPECT_TRUE(ffx_saw(fx, second, variant->loaded ? 'a' : 'b'));
}

/* If the two shared a buffer, the child's fetch would land on the parent's bytes. */
TEST_F(lifetime, child_has_buffers_of_its_own)
{
	struct ffx *fx = &self->fx, other;
	struct ffx_step *second;
	pid_t child;

	memset(self->buf, 'a', 256);
	ffx_add(fx, FFX_COPY, self->buf, 256);
	ASSERT_EQ(0, ffx_run(fx));
	ffx_pause(fx);
	ffx_fill(fx, self->buf, 'b', 256);
	second = ffx_add(fx, FFX_COPY, self->buf, 256);

	child = fork();
	if (!child) {
		int err = ffx_await(fx) ?: ffx_open(&other, 0);

		if (!err) {
			memset(self->buf, 'c', 256);
			ffx_add(&other, FFX_COPY, self->buf, 256);
			err = ffx_run(&other);
		}
		_exit(ffx_go(fx) || err);
	}
	ASSERT_EQ(0, ffx_run(fx));
	ASSERT_EQ(0, ff_wait(child));
	EXPECT_TRUE(ffx_saw(fx, second, variant->loaded ? 'a' : 'b'));
}

static void *race_and_exit(void *arg)
{
	return (void *)(long)ffx_run(arg);
}

/* On one CPU, each thread takes over the session of the last. */
TEST_F(lifetime, next_thread_inherits_nothing)
{
	struct ffx_step *first, *second;
	struct ffx *fx = &self->fx;
	cpu_set_t one;
	void *err;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(one), &one));
	first = ffx_add(fx, FFX_COPY, self->buf, 256);
	ffx_fill(fx, self->buf, 'z', 256);
	second = ffx_add(fx, FFX_COPY, self->buf, 256);

	for (int byte = 'a'; byte < 'i'; byte++) {
		bool enforcing = variant->loaded && (byte - 'a') % 4 < 2;

		/* Every other thread has the settings of the last. */
		if (variant->loaded && (byte - 'a') % 2 == 0)
			ASSERT_EQ(0, ff_set("mode", enforcing ? "enforce" : "detect"));
		memset(self->buf, byte, 256);
		ASSERT_EQ(0, pthread_join(ff_spawn(race_and_exit, fx), &err));
		ASSERT_EQ(NULL, err);
		EXPECT_TRUE(ffx_saw(fx, first, byte));
		EXPECT_TRUE(ffx_saw(fx, second, enforcing ? byte : 'z'));
	}
}

/*
 * The ELF loader measures the arguments on the new stack. Here execve() has
 * fetched a long string from those same addresses in the old address space.
 */
TEST_F(lifetime, exec_forgets_the_old_address_space)
{
	pid_t child = fork();

	if (!child) {
		char *page = mmap((void *)(STACK_TOP - FF_PAGE), FF_PAGE, PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
		const size_t len = 2000;
		char *envp[2] = {};

		if (page == MAP_FAILED || personality(ADDR_NO_RANDOMIZE) < 0)
			ff_die("cannot claim the top of the stack");
		envp[0] = memset(page + FF_PAGE - len - 256, 'x', len);
		envp[0][1] = '=';
		execle("/bin/sh", "sh", "-c", "exit 7", NULL, envp);
		ff_die("cannot run /bin/sh");
	}
	EXPECT_EQ(7, ff_wait(child));
}

static bool held_falls_to(long long bytes)
{
	double deadline = ff_now() + FF_PATIENCE;

	while (ff_stat("bytes_held") > bytes) {
		if (ff_now() > deadline)
			return false;
		usleep(10000);
	}
	return true;
}

static pthread_barrier_t barrier;

static void *fetch_and_wait(void *unused)
{
	access("/", F_OK);
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	return NULL;
}

FF_FIXTURE(release);

TEST_F(release, exit_frees_the_kept_buffers)
{
	long long floor = ff_baseline("bytes_held");
	pthread_t threads[THREADS];

	pthread_barrier_init(&barrier, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++)
		threads[i] = ff_spawn(fetch_and_wait, NULL);
	pthread_barrier_wait(&barrier);
	EXPECT_GT(ff_stat("bytes_held"), floor + SLACK);
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	EXPECT_TRUE(held_falls_to(floor + SLACK));
}

TEST_F(release, kill_during_a_call_frees_its_cache)
{
	long long floor = ff_baseline("bytes_held");
	struct ffx *fx = &self->fx;
	pid_t child;

	ffx_add(fx, FFX_COPY, self->buf, FF_BUF_SIZE);
	ffx_pause(fx);
	child = fork();
	if (!child)
		_exit(!!ffx_run(fx));
	ASSERT_EQ(0, ffx_await(fx));
	EXPECT_GT(ff_stat("bytes_held"), floor + SLACK);
	ASSERT_EQ(0, kill(child, SIGKILL));
	ASSERT_EQ(128 + SIGKILL, ff_wait(child));
	EXPECT_TRUE(held_falls_to(floor + SLACK));
}

struct lock {
	struct robust_list link;
	uint32_t word;
};

/* The walk of the robust list retries until a futex word holds still, so it must be fresh. */
TEST_F(release, exit_ends_the_scope_first)
{
	struct lock *locks = mmap(NULL, LOCKS * sizeof(*locks), PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct robust_list_head head = { .futex_offset = offsetof(struct lock, word) };
	long long before = ff_baseline("fetches");
	pid_t child;

	ASSERT_NE(MAP_FAILED, locks);
	child = fork();
	if (!child) {
		pid_t tid = gettid();

		head.list.next = &head.list;
		for (int i = 0; i < LOCKS; i++) {
			locks[i] = (struct lock){ head.list, tid };
			head.list.next = &locks[i].link;
		}
		_exit(!!syscall(SYS_set_robust_list, &head, sizeof(head)));
	}
	ASSERT_EQ(0, ff_wait(child));
	EXPECT_EQ(FUTEX_OWNER_DIED, locks[0].word);
	EXPECT_GT(before + LOCKS, ff_stat("fetches"));
}

TEST_HARNESS_MAIN
