// SPDX-License-Identifier: GPL-2.0
/* A driver that reads its io_uring entry twice sees one value, whatever another thread stores. */
#include <liburing.h>

#include "lib/harness.h"

/* Without the module, a race goes on until it has been won this often. */
#define WINS	20
/* With it, for this many requests in which the other thread has stored. */
#define CHANCES	2000

static const unsigned int setups[] = {
	0,
	IORING_SETUP_SQE128,
	IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN,
	IORING_SETUP_SQPOLL,
	IORING_SETUP_SQPOLL | IORING_SETUP_SQE128,
};

struct race {
	struct io_uring ring;
	struct ffx *fx;
	/* The last word of the ring's one entry. */
	uint64_t *word;
};

static void open_race(struct race *race, struct ffx *fx, unsigned int setup)
{
	errno = -io_uring_queue_init(1, &race->ring, setup);
	if (errno)
		ff_die("cannot set up a ring with flags %#x", setup);
	race->fx = fx;
	race->word = (uint64_t *)(race->ring.sq.sqes + (setup & IORING_SETUP_SQE128 ? 2 : 1)) - 1;
}

static int run(struct race *race, unsigned int command)
{
	struct io_uring_cqe *cqe;
	struct io_uring_sqe *sqe;
	int result;

	/* A polling thread gives the entry back after it has posted the result. */
	while (!(sqe = io_uring_get_sqe(&race->ring)))
		io_uring_sqring_wait(&race->ring);
	sqe->opcode = IORING_OP_URING_CMD;
	sqe->fd = race->fx->fd;
	sqe->cmd_op = command;
	result = io_uring_submit(&race->ring);
	if (result >= 0)
		result = io_uring_wait_cqe(&race->ring, &cqe) ?: cqe->res;
	io_uring_cq_advance(&race->ring, 1);
	return result;
}

static void *change_in_the_pause(void *arg)
{
	struct race *race = arg;

	must(ffx_await(race->fx), "the command did not pause");
	*race->word = ~*race->word;
	must(ffx_go(race->fx), "cannot resume the command");
	return NULL;
}

/* The ring stays open: closing it would interrupt this task later, in the next pause. */
static int race_on_cue(struct ffx *fx, unsigned int setup, unsigned int command)
{
	struct race race;
	pthread_t thread;
	int result;

	open_race(&race, fx, setup);
	thread = ff_spawn(change_in_the_pause, &race);
	result = run(&race, command);
	pthread_join(thread, NULL);
	return result;
}

FF_CONTROLLED_FIXTURE(sqe);

TEST_F(sqe, change_between_the_reads)
{
	static const unsigned int commands[] = {
		FFX_URING_REREAD_PAUSED, FFX_URING_REREAD_TASK_WORK,
	};

	for (size_t i = 0; i < ARRAY_SIZE(setups); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(commands); j++) {
			EXPECT_EQ(variant->loaded ? FFX_SAME : FFX_CHANGED,
				  race_on_cue(&self->fx, setups[i], commands[j]))
				TH_LOG("setup %#x, command %u", setups[i], commands[j]);
		}
	}
}

TEST_F(sqe, free_running_racer)
{
	double deadline = ff_now() + FF_PATIENCE;
	long wins = 0, chances = 0;
	struct ff_flipper flipper;
	struct race race;

	open_race(&race, &self->fx, 0);
	ff_flipper_start(&flipper, race.word, sizeof(*race.word), 0, ~0ULL);
	while ((variant->loaded ? chances < CHANCES : wins < WINS) && ff_now() < deadline) {
		uint64_t before = __atomic_load_n(race.word, __ATOMIC_RELAXED);
		int result = run(&race, FFX_URING_REREAD);

		ASSERT_LE(0, result);
		wins += result == FFX_CHANGED;
		chances += before != __atomic_load_n(race.word, __ATOMIC_RELAXED);
	}
	ff_flipper_stop(&flipper);
	if (variant->loaded) {
		EXPECT_LT(0, chances);
		EXPECT_EQ(0, wins);
	} else {
		EXPECT_LT(0, wins);
	}
}

FF_FIXTURE(modes);

TEST_F(modes, only_enforce_copies)
{
	static const char *const modes[] = { "detect", "enforce", "off", "enforce" };

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		ASSERT_EQ(0, ff_set("mode", modes[i]));
		EXPECT_EQ(strcmp(modes[i], "enforce") ? FFX_CHANGED : FFX_SAME,
			  race_on_cue(&self->fx, 0, FFX_URING_REREAD_PAUSED))
			TH_LOG("%s", modes[i]);
	}
	ASSERT_EQ(0, ff_unload());
	EXPECT_EQ(FFX_CHANGED, race_on_cue(&self->fx, 0, FFX_URING_REREAD_PAUSED));
}

TEST_HARNESS_MAIN
