/* SPDX-License-Identifier: GPL-2.0 */
/* What the library's files share. */
#ifndef PRELOAD_H
#define PRELOAD_H

#include <stdbool.h>
#include <sys/time.h>

#define PAGE	4096

/* Of bash and of libgcrypt, if the process has them. */
void seedrand(void);
unsigned int gcry_control(int command, ...);

#pragma GCC visibility push(hidden)

/* The user has preloaded libraries too. They come after this one. */
extern bool has_other_preloads;

/* Changes a time that @caller has asked for, if it is about to mix that with an address. */
void cancel_seed(struct timeval *time, const void *caller);

#pragma GCC visibility pop

#endif /* PRELOAD_H */
