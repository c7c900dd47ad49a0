// SPDX-License-Identifier: GPL-2.0
/* A futex word exists to change, so every read of one is fresh. */
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>

#include "lib/harness.h"

#define CALLS	200
#define THREADS	4
#define ROUNDS	50

static long futex(uint32_t *word, int op, uint32_t val, const void *arg, uint32_t *word2,
		  uint32_t val3)
{
	return syscall(SYS_futex, word, op | FUTEX_PRIVATE_FLAG, val, arg, word2, val3) ? -errno : 0;
}

static long waitv(const struct futex_waitv *waiter, const struct timespec *timeout)
{
	return syscall(SYS_futex_waitv, waiter, 1, 0, timeout, CLOCK_MONOTONIC) < 0 ? -errno : 0;
}

static struct futex_waitv waiter_on(void *word, uint32_t val)
{
	return (struct futex_waitv){
		.val = val,
		.uaddr = (uintptr_t)word,
		.flags = FUTEX_32 | FUTEX_PRIVATE_FLAG,
	};
}

/* Each of these finds 0 in @word and returns at once. */
static bool call_wait(uint32_t *word)
{
	return futex(word, FUTEX_WAIT, 1, NULL, NULL, 0) == -EAGAIN;
}

static bool call_wait_with_timeout(uint32_t *word)
{
	return futex(word, FUTEX_WAIT, 1, &(struct timespec){ .tv_sec = 1 }, NULL, 0) == -EAGAIN;
}

static bool call_waitv(uint32_t *word)
{
	struct futex_waitv waiter = waiter_on(word, 1);

	return waitv(&waiter, NULL) == -EAGAIN;
}

static bool call_requeue(uint32_t *word)
{
	return futex(word, FUTEX_CMP_REQUEUE, 1, NULL, word + 1, 1) == -EAGAIN;
}

static bool call_wait_requeue_pi(uint32_t *word)
{
	return futex(word, FUTEX_WAIT_REQUEUE_PI, 1, NULL, word + 1, 0) == -EAGAIN;
}

static bool call_lock_and_unlock_pi(uint32_t *word)
{
	return !futex(word, FUTEX_LOCK_PI, 0, NULL, NULL, 0) &&
	       !futex(word, FUTEX_UNLOCK_PI, 0, NULL, NULL, 0);
}

static const struct {
	const char *name;
	bool (*call)(uint32_t *word);
	/* Its arguments other than the word are fetched as usual. */
	int fetches;
} calls[] = {
	{ "wait", call_wait, 0 },
	{ "wait with a timeout", call_wait_with_timeout, 1 },
	{ "waitv", call_waitv, 1 },
	{ "requeue", call_requeue, 0 },
	{ "wait_requeue_pi", call_wait_requeue_pi, 0 },
	{ "lock_pi and unlock_pi", call_lock_and_unlock_pi, 0 },
};

FF_FIXTURE(word);

/* A word that is not resident takes each call through its second, faulting read. */
TEST_F(word, never_enters_the_cache)
{
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		for (int resident = 0; resident < 2; resident++) {
			long long fetches = -ff_baseline("fetches");

			for (int n = 0; n < CALLS; n++) {
				if (!resident)
					ASSERT_EQ(0, madvise(self->buf, FF_PAGE, MADV_DONTNEED));
				ASSERT_TRUE(calls[i].call((uint32_t *)self->buf))
					TH_LOG("%s: %s", calls[i].name, strerror(errno));
			}
			fetches += ff_stat("fetches");
			/* The division drops the few fetches of reading the counter. */
			EXPECT_EQ(calls[i].fetches, fetches / CALLS)
				TH_LOG("%s, resident %d", calls[i].name, resident);
		}
	}
}

FF_CONTROLLED_FIXTURE(futexes);

struct stalled_waitv {
	struct futex_waitv *waiter;
	struct timespec timeout;
	long ret;
};

static void *waitv_thread(void *arg)
{
	struct stalled_waitv *call = arg;

	call->ret = waitv(call->waiter, &call->timeout);
	return NULL;
}

/* The word is part of the timeout, which the call has fetched before it changes. */
TEST_F(futexes, wait_sees_a_word_that_is_also_held)
{
	struct stalled_waitv call = {
		.waiter = (struct futex_waitv *)self->buf,
		.timeout.tv_nsec = 1,
	};
	struct futex_waitv *contents = ff_map(FF_PAGE);
	struct ff_stall stall;
	pthread_t thread;

	*contents = waiter_on(&call.timeout.tv_nsec, 1);
	ASSERT_EQ(0, ff_stall_init(&stall, self->buf, FF_PAGE));
	thread = ff_spawn(waitv_thread, &call);
	ASSERT_EQ(0, ff_stall_await(&stall));
	call.timeout.tv_nsec = 2;
	ASSERT_EQ(0, ff_stall_supply(&stall, contents));
	pthread_join(thread, NULL);
	/* A stale word would match, and the wait would time out. */
	EXPECT_EQ(-EAGAIN, call.ret);
}

struct contest {
	pthread_mutex_t mutex;
	pthread_cond_t turn;
	int players;
	int count;
};

/* The threads take strict turns, so one lost wake-up stops them all. */
static void *take_turns(void *arg)
{
	struct contest *contest = arg;
	int me = __atomic_fetch_add(&contest->players, 1, __ATOMIC_RELAXED);

	for (int i = 0; i < ROUNDS; i++) {
		pthread_mutex_lock(&contest->mutex);
		while (contest->count % THREADS != me)
			pthread_cond_wait(&contest->turn, &contest->mutex);
		contest->count++;
		pthread_cond_broadcast(&contest->turn);
		pthread_mutex_unlock(&contest->mutex);
	}
	return NULL;
}

static void init_mutex(pthread_mutex_t *mutex, int protocol, int robustness)
{
	pthread_mutexattr_t attr;

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setprotocol(&attr, protocol);
	pthread_mutexattr_setrobust(&attr, robustness);
	pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	errno = pthread_mutex_init(mutex, &attr);
	if (errno)
		ff_die("pthread_mutex_init");
}

static const int protocols[] = { PTHREAD_PRIO_NONE, PTHREAD_PRIO_INHERIT };

TEST_F_TIMEOUT(futexes, contended_mutexes, 120)
{
	for (size_t p = 0; p < ARRAY_SIZE(protocols); p++) {
		struct contest contest = { .turn = PTHREAD_COND_INITIALIZER };
		pthread_t threads[THREADS];

		init_mutex(&contest.mutex, protocols[p], PTHREAD_MUTEX_STALLED);
		for (int i = 0; i < THREADS; i++)
			threads[i] = ff_spawn(take_turns, &contest);
		for (int i = 0; i < THREADS; i++)
			pthread_join(threads[i], NULL);
		EXPECT_EQ(THREADS * ROUNDS, contest.count);
	}
}

/* The owner dies in a call that has fetched the word, and FUTEX_WAITERS is set since. */
TEST_F(futexes, robust_owner_dies_in_a_call)
{
	pthread_mutex_t *mutex = mmap(NULL, FF_PAGE, PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct ffx *fx = &self->fx;

	ASSERT_NE(MAP_FAILED, mutex);
	ffx_add(fx, FFX_COPY, mutex, sizeof(*mutex));
	ffx_pause(fx);
	for (size_t p = 0; p < ARRAY_SIZE(protocols); p++) {
		pid_t owner, waiter;

		init_mutex(mutex, protocols[p], PTHREAD_MUTEX_ROBUST);
		owner = fork();
		if (!owner)
			_exit(pthread_mutex_lock(mutex) || ffx_run(fx));
		ASSERT_EQ(0, ffx_await(fx));
		waiter = fork();
		if (!waiter)
			_exit(pthread_mutex_lock(mutex));
		ASSERT_EQ(0, ff_wait_blocked(waiter, SYS_futex));
		ASSERT_EQ(0, kill(owner, SIGKILL));
		EXPECT_EQ(128 + SIGKILL, ff_wait(owner));
		EXPECT_EQ(EOWNERDEAD, ff_wait(waiter));
	}
}

TEST_HARNESS_MAIN
