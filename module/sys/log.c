// SPDX-License-Identifier: GPL-2.0
#include <linux/ratelimit.h>

#include "log.h"

bool ff_may_log_refusal(void)
{
	static DEFINE_RATELIMIT_STATE(limit, 5 * HZ, 10);

	return ___ratelimit(&limit, KBUILD_MODNAME);
}

bool ff_may_log_report(void)
{
	static DEFINE_RATELIMIT_STATE(limit, 5 * HZ, 10);

	return ___ratelimit(&limit, KBUILD_MODNAME);
}
