// SPDX-License-Identifier: GPL-2.0
/* Pointers that the kernel hands back with a signal. */
#include <signal.h>
#include <sys/signalfd.h>
#include <time.h>

#include "sound.h"

static int owner;
static void *handled;
static sigset_t ours, none;

static void note(int signal, siginfo_t *info, void *context)
{
	handled = info->si_value.sival_ptr;
}

static void by_timer(void)
{
	struct sigevent event = { .sigev_signo = SIGUSR1, .sigev_value.sival_ptr = &owner };
	timer_t timer;

	check(!timer_create(CLOCK_MONOTONIC, &event, &timer));
	check(!timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 1000000 }, NULL));
}

static void by_queue(void)
{
	check(!sigqueue(getpid(), SIGUSR1, (union sigval){ .sival_ptr = &owner }));
}

static void receive_each_way(void (*send)(void))
{
	struct sigaction action = { .sa_sigaction = note, .sa_flags = SA_SIGINFO };
	struct signalfd_siginfo record;
	siginfo_t info;

	sigaddset(&ours, SIGUSR1);
	check(!sigprocmask(SIG_BLOCK, &ours, NULL) && !sigaction(SIGUSR1, &action, NULL));
	send();
	check(sigsuspend(&none) < 0 && __atomic_load_n(&handled, __ATOMIC_RELAXED) == &owner);
	send();
	check(sigwaitinfo(&ours, &info) == SIGUSR1 && info.si_value.sival_ptr == &owner);
	send();
	check(read(signalfd(-1, &ours, 0), &record, sizeof(record)) == sizeof(record));
	check(record.ssi_ptr == (uintptr_t)&owner && record.ssi_int == (int)(uintptr_t)&owner);
}

CASE(timer_pointer)
{
	receive_each_way(by_timer);
}

CASE(queued_pointer)
{
	receive_each_way(by_queue);
}
