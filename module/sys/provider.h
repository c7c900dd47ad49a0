/* SPDX-License-Identifier: GPL-2.0 */
/* Becoming the kernel's provider of double-fetch protection. */
#ifndef FIRSTFETCH_SYS_PROVIDER_H
#define FIRSTFETCH_SYS_PROVIDER_H

#include <linux/firstfetch_hooks.h>

/*
 * struct firstfetch_result and struct firstfetch_word, with a second member
 * that fills its register, of which the kernel reads the low half. If there is
 * padding, the Rust compiler makes no tail calls.
 */
struct ff_result {
	size_t len;
	u64 status;
};

struct ff_word {
	u64 val;
	s64 err;
};

/* struct firstfetch_hooks, with those results. */
struct ff_hooks {
	struct ff_result (*read)(void *dst, unsigned long src, size_t n,
				 struct firstfetch_task *t, u32 flags);
	struct ff_result (*copy)(void *dst, unsigned long src, size_t n,
				 struct firstfetch_task *t);
	struct ff_word (*word)(unsigned long src, u64 val, size_t n, struct firstfetch_task *t);
	int (*event)(struct firstfetch_task *t, enum firstfetch_event what, struct page *page);
	void (*wrote)(unsigned long dst, const void *src, size_t n, struct firstfetch_task *t);
	bool (*holds)(unsigned long src, size_t n, struct firstfetch_task *t);
};

int ff_attach(const struct ff_hooks *hooks);
/*
 * Makes new scopes start with @ticket, or not at all. They are prepared for any
 * @monitors, and their @writes are heard, only on request. May sleep.
 */
void ff_publish(u32 ticket, bool open, bool monitors, bool writes);

/* Waits until ff_random() is unpredictable. */
int ff_wait_for_random(void);
u64 ff_random(void);

#endif /* FIRSTFETCH_SYS_PROVIDER_H */
