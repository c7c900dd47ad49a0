// SPDX-License-Identifier: GPL-2.0
/* Threads that fight over a mutex. Prints the word size and the count that they reach. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

#define THREADS	4
#define ROUNDS	20000

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int count;

static void *add(void *unused)
{
	for (int i = 0; i < ROUNDS; i++) {
		int seen;

		pthread_mutex_lock(&mutex);
		seen = count;
		/* Give the others time to block. */
		if (i % 64 == 0)
			sched_yield();
		count = seen + 1;
		pthread_mutex_unlock(&mutex);
	}
	return NULL;
}

int main(void)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, add, NULL))
			return 1;
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	printf("%zu-bit: %d\n", 8 * sizeof(long), count);
	return 0;
}
