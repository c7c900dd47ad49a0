/* SPDX-License-Identifier: GPL-2.0 */
/* Making allocations fail, on the debug kernel. Each function returns 0 or a negative errno. */
#ifndef FIRSTFETCH_SELFTESTS_FAILING_H
#define FIRSTFETCH_SELFTESTS_FAILING_H

/* The injectors. */
#define FAILSLAB	"/sys/kernel/debug/failslab/"
#define FAIL_PAGE_ALLOC	"/sys/kernel/debug/fail_page_alloc/"

int failing_set(const char *injector, const char *file, const char *value);
/* Only tasks that ask for it see failures, silently, even where they could sleep. */
int failing_inject(const char *injector, const char *percent);
/* Says, with "1" or "0", whether the slab caches that match a glob pattern fail. */
int failing_caches(const char *caches, const char *value);

#endif /* FIRSTFETCH_SELFTESTS_FAILING_H */
