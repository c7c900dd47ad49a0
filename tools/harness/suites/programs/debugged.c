// SPDX-License-Identifier: GPL-2.0
/* The program that debugger.gdb stops, reads and rewrites. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

static int numbers[2000] = { 1, 2, 3 };
static int signals;

static int sum(int count)
{
	int total = 0;

	while (count--)
		total += numbers[count];
	return total;
}

static void on_signal(int number)
{
	signals++;
}

static void *work(void *unused)
{
	raise(SIGUSR1);
	return NULL;
}

int main(void)
{
	pthread_t thread;
	int total = sum(2000);

	signal(SIGUSR1, on_signal);
	if (pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL))
		return 1;
	printf("total %d, signals %d\n", total, signals);
	return 0;
}
