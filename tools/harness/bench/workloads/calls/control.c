// SPDX-License-Identifier: GPL-2.0
/* Calls that fetch a small structure, or an array of them, and move no data. */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/sched.h>
#include <linux/sched/types.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include "calls.h"

static int fd;

static void open_nothing(void)
{
}

static struct pollfd *polled;

/* Only the last descriptor is ready. */
static void open_poll(void)
{
	polled = calloc(count, sizeof(*polled));
	check(polled);
	for (size_t i = 0; i < count; i++) {
		polled[i] = (struct pollfd) { .fd = eventfd(i == count - 1, 0), .events = POLLIN };
		check(polled[i].fd >= 0);
	}
}

static void make_poll(void)
{
	check(poll(polled, count, 0) == 1);
}

static sigset_t signals;

static void make_ppoll(void)
{
	check(ppoll(polled, count, &(struct timespec) { }, &signals) == 1);
}

static void verify_poll(void)
{
	check(polled[count - 1].revents == POLLIN);
	polled[count - 1].revents = 0;
}

static fd_set watched, ready;

static void open_select(void)
{
	open_poll();
	for (size_t i = 0; i < count; i++) {
		check(polled[i].fd < FD_SETSIZE);
		FD_SET(polled[i].fd, &watched);
	}
}

/* The kernel overwrites the set, so a program must fill it before each call. */
static void make_pselect(void)
{
	struct timespec timeout = { .tv_sec = 1 };
	int last = polled[count - 1].fd;

	ready = watched;
	check(pselect(last + 1, &ready, NULL, NULL, &timeout, &signals) == 1);
	check(FD_ISSET(last, &ready));
}

static struct epoll_event interest = { .events = EPOLLOUT };

static void open_epoll(void)
{
	open_unix_stream();
	fd = epoll_create1(0);
	check(!epoll_ctl(fd, EPOLL_CTL_ADD, sender, &interest));
}

static void make_epoll_ctl(void)
{
	interest.data.u64++;
	check(!epoll_ctl(fd, EPOLL_CTL_MOD, sender, &interest));
}

static void verify_epoll(void)
{
	struct epoll_event event;

	check(epoll_wait(fd, &event, 1, 0) == 1 && event.data.u64 == interest.data.u64);
}

/* The deadline has passed: an idle guest would spoil the count. */
static void make_nanosleep(void)
{
	check(!clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec) { 0, 1 }, NULL));
}

/* The word has another value, so the call returns at once. */
static void make_futex(void)
{
	struct timespec timeout = { .tv_sec = 1 };
	int word = 0;

	check(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 1, &timeout) && errno == EAGAIN);
}

static struct itimerspec timer = { .it_value.tv_sec = 3600 };

static void open_timer(void)
{
	fd = timerfd_create(CLOCK_MONOTONIC, 0);
	check(fd >= 0);
}

static void make_settime(void)
{
	timer.it_interval.tv_sec++;
	check(!timerfd_settime(fd, 0, &timer, NULL));
}

static void verify_timer(void)
{
	struct itimerspec found;

	check(!timerfd_gettime(fd, &found));
	check(found.it_interval.tv_sec == timer.it_interval.tv_sec);
}

static int option;

static void flip_option(void)
{
	option = !option;
}

static void make_setsockopt(void)
{
	check(!setsockopt(sender, IPPROTO_TCP, TCP_NODELAY, &option, sizeof(option)));
}

/* The kernel fetches the length twice. */
static void make_getsockopt(void)
{
	socklen_t length = sizeof(int);
	int found;

	check(!getsockopt(sender, IPPROTO_TCP, TCP_NODELAY, &found, &length) && found == option);
}

static void change_option(void)
{
	flip_option();
	make_setsockopt();
}

static struct timeval receive_timeout;

static void choose_timeout(void)
{
	receive_timeout.tv_sec++;
}

/* The kernel fetches an int, and then the structure that starts with it. */
static void make_rcvtimeo(void)
{
	check(!setsockopt(sender, SOL_SOCKET, SO_RCVTIMEO, &receive_timeout,
			  sizeof(receive_timeout)));
}

static void verify_timeout(void)
{
	struct timeval found;
	socklen_t length = sizeof(found);

	check(!getsockopt(sender, SOL_SOCKET, SO_RCVTIMEO, &found, &length));
	check(found.tv_sec == receive_timeout.tv_sec);
}

/* The kernel fetches the size, and then the structure that starts with it. */
static void make_sched_setattr(void)
{
	struct sched_attr attributes = {
		.size = sizeof(attributes),
		.sched_policy = SCHED_BATCH,
		.sched_nice = option,
	};

	check(!syscall(SYS_sched_setattr, 0, &attributes, 0));
}

static void verify_nice(void)
{
	check(getpriority(PRIO_PROCESS, 0) == option);
}

static void make_ioctl(void)
{
	check(!ioctl(sender, FIONBIO, &option));
}

static void verify_ioctl(void)
{
	check(!!(fcntl(sender, F_GETFL) & O_NONBLOCK) == option);
}

static void choose_signals(void)
{
	flip_option();
	check(!(option ? sigaddset : sigdelset)(&signals, SIGUSR1));
}

static void make_sigprocmask(void)
{
	check(!sigprocmask(SIG_SETMASK, &signals, NULL));
}

static void verify_signals(void)
{
	sigset_t found;

	check(!sigprocmask(SIG_SETMASK, NULL, &found) && sigismember(&found, SIGUSR1) == option);
}

const struct call control_calls[] = {
	{ "poll", open_poll, NULL, make_poll, verify_poll },
	{ "ppoll", open_poll, NULL, make_ppoll, verify_poll },
	{ "pselect", open_select, NULL, make_pselect, NULL },
	{ "epoll-ctl", open_epoll, NULL, make_epoll_ctl, verify_epoll },
	{ "nanosleep", open_nothing, NULL, make_nanosleep, NULL },
	{ "futex", open_nothing, NULL, make_futex, NULL },
	{ "timerfd", open_timer, NULL, make_settime, verify_timer },
	{ "setsockopt", open_tcp, flip_option, make_setsockopt, make_getsockopt },
	{ "setsockopt-rcvtimeo", open_tcp, choose_timeout, make_rcvtimeo, verify_timeout },
	{ "getsockopt", open_tcp, change_option, make_getsockopt, NULL },
	{ "sched-setattr", open_nothing, flip_option, make_sched_setattr, verify_nice },
	{ "ioctl", open_pipe, flip_option, make_ioctl, verify_ioctl },
	{ "sigprocmask", open_nothing, choose_signals, make_sigprocmask, verify_signals },
	{ },
};
