// SPDX-License-Identifier: GPL-2.0
/* The racing thread. */
#include <sched.h>

#include "lib.h"

static void store(void *addr, size_t size, uint64_t value)
{
	switch (size) {
	case 1:
		__atomic_store_n((uint8_t *)addr, value, __ATOMIC_RELAXED);
		break;
	case 2:
		__atomic_store_n((uint16_t *)addr, value, __ATOMIC_RELAXED);
		break;
	case 4:
		__atomic_store_n((uint32_t *)addr, value, __ATOMIC_RELAXED);
		break;
	default:
		__atomic_store_n((uint64_t *)addr, value, __ATOMIC_RELAXED);
	}
}

static void *flip(void *arg)
{
	struct ff_flipper *flipper = arg;

	__atomic_store_n(&flipper->running, true, __ATOMIC_RELEASE);
	/* One store per turn, so that both values last equally long. */
	for (unsigned int i = 0; !__atomic_load_n(&flipper->stop, __ATOMIC_RELAXED); i++)
		store(flipper->addr, flipper->size, flipper->values[i & 1]);
	store(flipper->addr, flipper->size, flipper->values[0]);
	return NULL;
}

void ff_flipper_start(struct ff_flipper *flipper, void *addr, size_t size,
		      uint64_t a, uint64_t b)
{
	*flipper = (struct ff_flipper){ .addr = addr, .size = size, .values = { a, b } };
	flipper->thread = ff_spawn(flip, flipper);
	while (!__atomic_load_n(&flipper->running, __ATOMIC_ACQUIRE))
		sched_yield();
}

void ff_flipper_stop(struct ff_flipper *flipper)
{
	__atomic_store_n(&flipper->stop, true, __ATOMIC_RELAXED);
	pthread_join(flipper->thread, NULL);
}
