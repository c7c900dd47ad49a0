// SPDX-License-Identifier: GPL-2.0
/* Signals, and where their handlers run. */
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>

#include "sound.h"

static sig_atomic_t handled, sender;
static sigjmp_buf recovery;

static int times_handled(void)
{
	return __atomic_load_n(&handled, __ATOMIC_RELAXED);
}

static void note(int signal, siginfo_t *info, void *context)
{
	if (signal == SIGSEGV)
		siglongjmp(recovery, 1);
	__atomic_add_fetch(&handled, 1, __ATOMIC_RELAXED);
	sender = info->si_pid;
}

static void handle(int signal, int flags)
{
	struct sigaction action = { .sa_sigaction = note, .sa_flags = SA_SIGINFO | flags };

	handled = 0;
	check(!sigaction(signal, &action, NULL));
}

static void tick_every(long microseconds)
{
	struct itimerval timer = { { 0, microseconds }, { 0, microseconds } };

	check(!setitimer(ITIMER_REAL, &timer, NULL));
}

CASE(job_control)
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(raise(SIGSTOP) + 5);
	check(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
	check(!kill(child, SIGCONT) && status_of(child) == W_EXITCODE(5, 0));
}

/* The count is compared, so each handler must run at the same point in all. */
CASE(signals_while_computing)
{
	handle(SIGALRM, SA_RESTART);
	tick_every(20000);
	for (int count = 0; count < 5;) {
		for (int i = 0; i < 100000; i++)
			count = times_handled();
		show(&count, sizeof(count));
	}
	tick_every(0);
}

CASE(signals_while_waiting)
{
	struct timespec left, sleep = { 1000 };
	sigset_t alarm, none, after;
	int ends[2];
	char byte;

	check(!pipe(ends));
	handle(SIGALRM, 0);
	tick_every(100000);
	check(read(ends[0], &byte, 1) < 0 && errno == EINTR);
	check(nanosleep(&sleep, &left) < 0 && errno == EINTR && left.tv_sec > 100);
	show(&left, sizeof(left));

	sigemptyset(&none);
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	check(!sigprocmask(SIG_BLOCK, &alarm, NULL));
	handled = 0;
	check(sigsuspend(&none) < 0 && times_handled() == 1);
	check(ppoll(NULL, 0, NULL, &none) < 0 && errno == EINTR && times_handled() == 2);
	check(pselect(0, NULL, NULL, NULL, NULL, &none) < 0 && times_handled() == 3);
	check(!sigprocmask(SIG_BLOCK, NULL, &after) && sigismember(&after, SIGALRM));

	/* A signal that is ignored still interrupts a traced process. */
	signal(SIGALRM, SIG_IGN);
	check(!sigprocmask(SIG_UNBLOCK, &alarm, NULL));
	check(!poll(&(struct pollfd){ ends[0], POLLIN }, 1, 300));
	tick_every(0);
}

CASE(signals_of_its_own)
{
	int ends[2];
	pid_t child;

	handle(SIGRTMIN, 0);
	check(!raise(SIGRTMIN) && times_handled() == 1 && sender == getpid());

	handle(SIGPIPE, 0);
	check(!pipe(ends) && !close(ends[0]));
	check(write(ends[1], "", 1) < 0 && errno == EPIPE && times_handled() == 1);

	handle(SIGCHLD, SA_RESTART);
	child = fork();
	if (!child)
		_exit(0);
	while (!times_handled())
		usleep(1000);
	check(sender == child && !status_of(child));
	signal(SIGCHLD, SIG_DFL);

	handle(SIGSEGV, 0);
	if (!sigsetjmp(recovery, 1))
		check(__atomic_load_n((char *)mmap(NULL, 1, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 0));
}

/* Most readings are no call to the monitor, but the first after a signal must be. */
CASE(signal_while_reading_the_clock)
{
	int late = 0;

	handle(SIGALRM, 0);
	for (int i = 0; i < 20; i++)
		time(NULL);
	tick_every(300000);
	while (!times_handled()) {
		for (clock_t spin = 0; spin < 3000000; spin++)
			times_handled();
		time(NULL);
		late++;
	}
	show(&late, sizeof(late));
}
