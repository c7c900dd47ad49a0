// SPDX-License-Identifier: GPL-2.0
/*
 * Whatever the steps of one call report must fit a single choice of image for
 * each address. A step may fail only at a hole, or where the module may refuse
 * it; and after a refusal, every step must.
 */
#include <sys/param.h>

#include "random.h"

#define MAX_RW_COUNT	((long)(0x80000000UL - FF_PAGE))

#define ANY_IMAGE	((1 << IMAGES) - 1)
/* So far only payload has read the byte, and may have left just an extent. */
#define PAYLOAD_ONLY	(1 << IMAGES)

/* For each address, a mask of the images that its first value can be from; 0 if unread. */
static uint8_t candidates[ARENA_SIZE];

struct call {
	/* An upper bound on the cache that its steps so far can have needed. */
	size_t demand;
	/* It may hold extents or digests. */
	bool may_refuse;
	bool refused;
};

struct totals totals;

static uint8_t images_with(size_t at, uint8_t value)
{
	return (images[0][at] == value) | (images[1][at] == value) << 1 |
	       (images[2][at] == value) << 2;
}

/* Payload of any size reads afresh over an extent, but only bulk leaves one. */
enum kind { ARGUMENT, SMALL_PAYLOAD, BULK_PAYLOAD };

static bool narrow(size_t at, uint8_t mask, enum kind kind)
{
	uint8_t known = candidates[at];

	if (!mask)
		return false;
	if (!known) {
		candidates[at] = mask | (kind == BULK_PAYLOAD ? PAYLOAD_ONLY : 0);
		return true;
	}
	if (kind != ARGUMENT && known & PAYLOAD_ONLY) {
		totals.small_over_bulk += kind == SMALL_PAYLOAD;
		return true;
	}
	totals.rereads++;
	candidates[at] = known & mask;
	return candidates[at];
}

static bool saw_bytes(size_t at, const uint8_t *bytes, size_t len, enum kind kind)
{
	for (size_t i = 0; i < len; i++)
		if (!narrow(at + i, images_with(at + i, bytes[i]), kind))
			return false;
	return true;
}

static bool saw_run(size_t at, size_t len, bool zero)
{
	for (size_t i = at; i < at + len; i++)
		if (!narrow(i, images_with(i, 0) ^ (zero ? 0 : ANY_IMAGE), ARGUMENT))
			return false;
	return true;
}

/* check_zeroed_user() does not tell where it stopped, so this narrows nothing. */
static bool may_be_nonzero(size_t at, size_t len)
{
	for (size_t i = at; i < at + len; i++)
		if ((candidates[i] ?: ANY_IMAGE) & ANY_IMAGE & ~images_with(i, 0))
			return true;
	return false;
}

static bool fits_earlier_steps(const struct ffx *fx, const struct ffx_step *step, enum kind kind)
{
	size_t at = step->addr - (uintptr_t)arena, len = step->len;
	const uint8_t *bytes = ffx_data(fx, step);

	switch (step->op) {
	case FFX_STRNLEN:
		if (step->ret > len)
			return saw_run(at, len, false);
		return !step->ret || (saw_run(at, step->ret - 1, false) &&
				      saw_run(at + step->ret - 1, 1, true));
	case FFX_CHECK_ZEROED:
		if (step->ret == 1)
			return saw_run(at, len, true);
		return step->ret < 0 || may_be_nonzero(at, readable(at, len));
	case FFX_SCATTER:
		for (long i = 0; i < step->ret; i++)
			if (!saw_bytes(at + i * step->stride, bytes + i * len, len, ARGUMENT))
				return false;
		return true;
	case FFX_WRITE_FD:
		/* A short write may have fetched more than it passed on. */
		for (size_t i = at + step->got; kind == BULK_PAYLOAD && i < at + len; i++)
			candidates[i] = candidates[i] ?: ANY_IMAGE | PAYLOAD_ONLY;
		return saw_bytes(at, bytes, step->got, kind);
	case FFX_IOVEC:
		/* At this total it has rewritten the lengths. */
		return step->ret == MAX_RW_COUNT || saw_bytes(at, bytes, step->got, ARGUMENT);
	default:
		return saw_bytes(at, bytes, step->got, kind);
	}
}

enum result { SUCCEEDED, FAILED, FAILED_WITHOUT_CAUSE };

static enum result result_of(const struct ffx_step *step)
{
	size_t at = step->addr - (uintptr_t)arena;
	bool failed;

	switch (step->op) {
	case FFX_STRNLEN:
		failed = !step->ret;
		break;
	case FFX_STRNCPY:
	case FFX_CHECK_ZEROED:
		failed = step->ret < 0;
		break;
	case FFX_SCATTER:
		failed = step->ret < step->arg;
		at += step->ret * step->stride;
		break;
	case FFX_IOVEC:
	case FFX_COPY_INATOMIC:
	case FFX_WRITE_FD:
		/* One validates what it reads, one takes no faults, and a pipe can be full. */
		return step->got == step->len ? SUCCEEDED : FAILED;
	default:
		failed = step->got < step->len;
	}
	if (!failed)
		return SUCCEEDED;
	return readable(at, step->len) < step->len ? FAILED : FAILED_WITHOUT_CAUSE;
}

/* Returns NULL, or how the step broke the promise. */
static const char *check_step(const struct ffx *fx, const struct ffx_step *step, struct call *call)
{
	size_t ranges = step->op == FFX_SCATTER ? step->arg : 1;
	enum result result = result_of(step);
	enum kind kind = is_bulk_payload(step) ? BULK_PAYLOAD :
			 is_payload(step) ? SMALL_PAYLOAD : ARGUMENT;

	call->demand += ranges * (step->len + 64);
	/* Copies get a quarter of max_bytes, less in a tight cgroup, and cannot fill every buffer. */
	call->may_refuse |= call->demand > (limits.headroom ? MIN_MAX_BYTES : limits.max_bytes) / 16;
	totals.fetches += ranges;

	if (step->ret == -EBADMSG)
		return "its checksum is not that of its bytes";
	if (call->refused && (result == SUCCEEDED || step->got))
		return "it read memory after a refusal";
	if (result == FAILED_WITHOUT_CAUSE) {
		if (!call->may_refuse)
			return "it failed, with no hole and within the budget";
		totals.refusals += !call->refused;
		call->refused = true;
	}
	/* An atomic copy cannot allocate, and may have to make do with a digest. */
	call->may_refuse |= kind == BULK_PAYLOAD || step->op == FFX_COPY_INATOMIC;
	return fits_earlier_steps(fx, step, kind) ? NULL : "it saw a changed or a wrong byte";
}

bool check_call(const struct ffx *fx, bool explain)
{
	/* Steps run on past the window, scattered ones the furthest. */
	size_t start = window_start - MIN(window_start, MAX_LEN);
	size_t end = MIN(window_start + window_size + MAX_LEN + 64, ARENA_SIZE);
	struct call call = {};

	memset(candidates + start, 0, end - start);
	for (unsigned int i = 0; i < fx->script->nr_steps; i++) {
		const struct ffx_step *step = &fx->script->steps[i];
		const char *fault = NULL;

		if (!in_arena(step)) {
			call.demand += step->len;
			fault = step->ret == 1 ? NULL : "its first fetch failed";
		} else if (is_fetch(step)) {
			fault = check_step(fx, step, &call);
		}
		if (!fault)
			continue;
		if (explain) {
			ksft_print_msg("the last of these steps broke the promise: %s\n", fault);
			print_script(fx, i + 1);
		}
		return false;
	}
	return true;
}
