/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Correct programs, which lockstep must let run. Each variant makes each check,
 * so one that is given a wrong result diverges.
 */
#ifndef FIRSTFETCH_SELFTESTS_LOCKSTEP_SOUND_H
#define FIRSTFETCH_SELFTESTS_LOCKSTEP_SOUND_H

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Defines a case, which runs in a process of its own. */
#define CASE(name)							\
	static void name(void);						\
	static void __attribute__((constructor)) add_##name(void)	\
	{								\
		add_case(#name, name);					\
	}								\
	static void name(void)

#define check(condition) check_at(__FILE__, __LINE__, condition)

void add_case(const char *name, void (*run)(void));
void check_at(const char *file, int line, int holds);
/* Has the monitor compare these bytes. */
void show(const void *bytes, size_t size);
int status_of(pid_t child);
/* Fills memory with bytes that differ between variants. */
void scribble(void *start, size_t size);

#endif /* FIRSTFETCH_SELFTESTS_LOCKSTEP_SOUND_H */
