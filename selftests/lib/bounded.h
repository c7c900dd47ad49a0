/* SPDX-License-Identifier: GPL-2.0 */
/* The check that every large payload call must pass. */
#ifndef FIRSTFETCH_SELFTESTS_BOUNDED_H
#define FIRSTFETCH_SELFTESTS_BOUNDED_H

#include <sys/syscall.h>
#include <sys/uio.h>

#include "harness.h"
#include "memory.h"

/*
 * Writes a buffer of @size bytes @times over in one call. All of it must
 * arrive, the cache must stay small meanwhile, and shrink back afterwards.
 */
static inline void expect_bounded_write(struct __test_metadata *_metadata,
					enum sink_kind kind, size_t size, int times)
{
	long long pins = kind == SINK_PIPE ? ff_get_num("pin_limit") : 0;
	long long floor = meter_floor(), peak;
	char *buf = pattern_map(size);
	struct iovec iov[times];
	struct meter meter;
	struct sink sink;

	for (int i = 0; i < times; i++)
		iov[i] = (struct iovec){ buf, size };
	sink_open(&sink, kind, buf, size);
	meter_start(&meter);
	EXPECT_EQ(size * times,
		  times == 1 ? write(sink.fd, buf, size) : writev(sink.fd, iov, times));
	peak = meter_stop(&meter, times == 1 ? SYS_write : SYS_writev);
	EXPECT_EQ(size * times, sink_close(&sink));
	EXPECT_EQ(0, ff_stat("refused"));
	EXPECT_GE(floor, meter_floor());
	EXPECT_GE(pins + PAYLOAD_OVERHEAD, peak);
	TH_LOG("held at most %lld bytes", peak);
}

#endif /* FIRSTFETCH_SELFTESTS_BOUNDED_H */
