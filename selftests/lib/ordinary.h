/* SPDX-License-Identifier: GPL-2.0 */
/* Batched and large system calls, as servers and shells make them, in sizes that a seed chooses. */
#ifndef FIRSTFETCH_SELFTESTS_ORDINARY_H
#define FIRSTFETCH_SELFTESTS_ORDINARY_H

#include "lib.h"

/* Makes call number @nr, and returns a checksum of its results. It dies if the call fails. */
uint64_t ordinary_call(int nr, unsigned int seed);
const char *ordinary_name(int nr);
/* For main(). If one of those calls has executed this program, it does its part and is true. */
bool ordinary_executed(int argc, char **argv);

#endif /* FIRSTFETCH_SELFTESTS_ORDINARY_H */
