/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads of memory that the kernel shares with user space, as instrumented code
 * reports them and as the module that judges them hears of them.
 */
#ifndef _LINUX_FIRSTFETCH_MAPPED_H
#define _LINUX_FIRSTFETCH_MAPPED_H

#include <linux/types.h>

/* scripts/firstfetch/pass.cpp has the same enum and structure. */
enum firstfetch_access {
	FIRSTFETCH_PLAIN,
	FIRSTFETCH_COPY,	/* memcpy(), or a structure's assignment */
	FIRSTFETCH_ONCE,	/* READ_ONCE(), or another volatile load */
};

/**
 * struct firstfetch_place - one read in the source
 * @hole_start: the offset of the bytes of a copy that are overwritten at once
 * @hole_len: how many those are
 * @size: of a load
 * @access: an enum firstfetch_access
 * @field: what is read, or ""
 */
struct firstfetch_place {
	u32 hole_start;
	u32 hole_len;
	u8 size;
	u8 access;
	char field[];
};

/* The compiler puts one of these after each read. @caller is where its function returns to. */
u64 firstfetch_mapped_load(const void *src, u64 val, const struct firstfetch_place *place,
			   unsigned long caller);
void firstfetch_mapped_copy(const void *src, void *dst, const struct firstfetch_place *place,
			    unsigned long caller, size_t n);

/**
 * struct firstfetch_mapped_read - a read within one shared page
 * @phys: its physical address, which is the same through every alias
 * @len: how many bytes
 * @value: the reader's own copy of them, or NULL if it keeps none
 * @place: which read it is
 * @ip: where it is
 * @caller: where its function returns to
 */
struct firstfetch_mapped_read {
	u64 phys;
	size_t len;
	void *value;
	const struct firstfetch_place *place;
	unsigned long ip;
	unsigned long caller;
};

/**
 * struct firstfetch_mapped_hooks - what a watcher implements
 * @read: the current context has made a read, and will use @value as this leaves it
 * @end: the current context has finished an operation
 *
 * Both run with interrupts off, and never in an NMI or within each other.
 */
struct firstfetch_mapped_hooks {
	void (*read)(const struct firstfetch_mapped_read *read);
	void (*end)(void);
};

/* Installs the one watcher, or none for NULL. The last one has then returned. May sleep. */
void firstfetch_mapped_watch(const struct firstfetch_mapped_hooks *hooks);

#ifdef CONFIG_FIRSTFETCH_MAPPED
/* Counts the page table entries that map @pfn and leave no map count. */
void firstfetch_mapped_pfn(unsigned long pfn, int change);
#else
static inline void firstfetch_mapped_pfn(unsigned long pfn, int change) { }
#endif

#endif /* _LINUX_FIRSTFETCH_MAPPED_H */
