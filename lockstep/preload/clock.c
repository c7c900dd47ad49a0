// SPDX-License-Identifier: GPL-2.0
/*
 * Clocks that read the same in all variants, with no call to the monitor.
 *
 * The variants of a process share a page, with a slot for each reading. The
 * first variant to come to a reading asks the kernel and fills the slot, and the
 * others take its time. That lies between the calls on either side of the
 * reading, which is all that a program can know of it.
 *
 * The slots are used in laps. The first reading of each lap is a call at which
 * all variants meet, so none overwrites a slot that another has yet to take.
 * src/clock.rs is the monitor's side.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "preload.h"

#define CLOCK_PATH	"/proc/lockstep/clock"
/* Third arguments of clock_gettime(). The monitor sees a plain call, none, or a meeting. */
#define SEEN		0
#define UNSEEN		0x4c53434b
#define TOGETHER	(UNSEEN + 1)

#define SLOTS		(PAGE / sizeof(uint64_t))
/* Getting the page takes a few calls, which a process that seldom asks is spared. */
#define FIRST_READINGS	16
#define SECOND		1000000000
/* A slot holds nanoseconds, or NO_TIME, and in this bit whether its lap was an even one. */
#define EVEN_LAP	(1ULL << 63)
#define NO_TIME		(EVEN_LAP - 1)
/* Those that are the same for every process, unlike the clocks of processor time. */
#define SHARED_CLOCKS	(1 << CLOCK_REALTIME | 1 << CLOCK_MONOTONIC | 1 << CLOCK_MONOTONIC_RAW | \
			 1 << CLOCK_REALTIME_COARSE | 1 << CLOCK_MONOTONIC_COARSE |		 \
			 1 << CLOCK_BOOTTIME | 1 << CLOCK_TAI)

/* A child has variants of its own, so it gets this page zeroed, and does not get the slots. */
static struct {
	/* The monitor sets the first while a signal waits for a call that it sees. */
	_Alignas(PAGE) uint64_t *slots;
	uint64_t readings;
} own;

static int ask_kernel(clockid_t clock, struct timespec *time, long how)
{
	return syscall(SYS_clock_gettime, clock, time, how);
}

static void map_slots(void)
{
	int saved = errno, file = syscall(SYS_openat, AT_FDCWD, CLOCK_PATH, O_RDWR | O_CLOEXEC);
	void *slots;

	if (file >= 0) {
		slots = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
		syscall(SYS_close, file);
		if (slots != MAP_FAILED && !madvise(slots, PAGE, MADV_DONTFORK) &&
		    !madvise(&own, PAGE, MADV_WIPEONFORK)) {
			own.readings = 0;
			own.slots = slots;
		}
	}
	errno = saved;
}

static uint64_t agree(clockid_t clock, uint64_t reading)
{
	uint64_t *slot = &own.slots[reading % SLOTS], lap = reading / SLOTS % 2 ? 0 : EVEN_LAP;
	uint64_t found = __atomic_load_n(slot, __ATOMIC_ACQUIRE), now = NO_TIME;
	struct timespec time;

	if ((found & EVEN_LAP) == lap)
		return found & ~EVEN_LAP;
	if (!__atomic_load_n(own.slots, __ATOMIC_RELAXED) && !ask_kernel(clock, &time, UNSEEN))
		now = time.tv_sec * SECOND + time.tv_nsec;
	if (__atomic_compare_exchange_n(slot, &found, now | lap, false, __ATOMIC_ACQ_REL,
					__ATOMIC_ACQUIRE))
		return now;
	return found & ~EVEN_LAP;
}

static int read_clock(clockid_t clock, struct timespec *time)
{
	uint64_t reading, now;

	/* A process has threads only once it runs alone. */
	if ((unsigned int)clock > CLOCK_TAI || !(SHARED_CLOCKS >> clock & 1) ||
	    !__libc_single_threaded)
		return ask_kernel(clock, time, SEEN);
	if (!own.slots && ++own.readings == FIRST_READINGS)
		map_slots();
	if (!own.slots)
		return ask_kernel(clock, time, SEEN);

	reading = own.readings++;
	if (!(reading % SLOTS))
		return ask_kernel(clock, time, TOGETHER);
	now = agree(clock, reading);
	if (now == NO_TIME)
		return ask_kernel(clock, time, SEEN);
	*time = (struct timespec){ now / SECOND, now % SECOND };
	return 0;
}

/* Another preloaded library may have clocks of its own, as libfaketime does. */
#define next(function) ({					\
	static typeof(function) *found;				\
								\
	if (!found)						\
		found = dlsym(RTLD_NEXT, #function);		\
	found;							\
})

int clock_gettime(clockid_t clock, struct timespec *time)
{
	return has_other_preloads ? next(clock_gettime)(clock, time) : read_clock(clock, time);
}

int gettimeofday(struct timeval *time, void *zone)
{
	struct timespec now;

	if (has_other_preloads || zone) {
		if (next(gettimeofday)(time, zone))
			return -1;
	} else {
		read_clock(CLOCK_REALTIME, &now);
		*time = (struct timeval){ now.tv_sec, now.tv_nsec / 1000 };
	}
	cancel_seed(time, __builtin_return_address(0));
	return 0;
}

time_t time(time_t *result)
{
	struct timespec now;

	if (has_other_preloads)
		return next(time)(result);
	read_clock(CLOCK_REALTIME_COARSE, &now);
	if (result)
		*result = now.tv_sec;
	return now.tv_sec;
}
