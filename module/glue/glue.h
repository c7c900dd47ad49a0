/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The boundary between the module's C and its Rust. The C reaches macros and
 * inline functions that Rust cannot, and decides nothing. ../glue.rs mirrors
 * the ff_ functions, and says what they do.
 */
#ifndef FIRSTFETCH_GLUE_H
#define FIRSTFETCH_GLUE_H

#include <linux/firstfetch_hooks.h>

struct kmem_cache;
struct seq_file;

/* The variants of stats::Counter. */
#define FF_NR_COUNTERS 8

/* struct firstfetch_result without its padding: see abi::ReadResult. */
struct ff_result {
	size_t len;
	u64 status;
};

/* files.c */
int ff_apply_parameters(void);
int ff_create_files(void);
void ff_remove_files(void);

/* memory.c */
struct kmem_cache *ff_slab_create(const char *name, unsigned int size);
void ff_slab_destroy(struct kmem_cache *slab);
void *ff_slab_alloc(struct kmem_cache *slab);
void ff_slab_free(struct kmem_cache *slab, void *buffer);
bool ff_may_sleep(void);
void ff_get_page(const void *byte);
void ff_put_page(const void *byte);
void *ff_page_address(struct page *page);
void *ff_vzalloc(size_t size);
u64 ff_counter_sum(unsigned int counter);

/* task.c */
int ff_attach(void);
void ff_publish(u32 ticket, bool open);
bool ff_hold_module(void);
bool ff_in_ia32_syscall(void);
int ff_requested_syscall(void);
int ff_task_name(char name[TASK_COMM_LEN]);
void ff_lock_settings(void);
void ff_unlock_settings(void);
unsigned long ff_spin_lock(unsigned int lock);
void ff_spin_unlock(unsigned int lock, unsigned long flags);
bool ff_ratelimit(unsigned int limit);

/* trace.c */
u32 ff_save_stack(void);
bool ff_is_own_code(unsigned long addr);
void ff_trace_double_fetch(const char *syscall, unsigned long addr, size_t len, bool changed,
			   unsigned long first, unsigned long second);

/* uaccess.c */
size_t ff_read(void *dst, unsigned long src, size_t n);
struct ff_result ff_read_twice(void *dst, unsigned long src, size_t n,
			       struct firstfetch_task *t, void *slot);
struct ff_result ff_read_string_twice(void *dst, unsigned long src, size_t n, void *slot,
				      unsigned long *end);

/* Rust */
struct firstfetch_result firstfetch_on_read(void *dst, unsigned long src, size_t n,
					    struct firstfetch_task *t, u32 flags);
struct firstfetch_result firstfetch_on_copy(void *dst, unsigned long src, size_t n,
					    struct firstfetch_task *t);
struct firstfetch_word firstfetch_on_word(unsigned long src, u64 val, size_t n,
					  struct firstfetch_task *t);
int firstfetch_on_event(struct firstfetch_task *t, enum firstfetch_event what, struct page *page);
struct ff_result firstfetch_on_fault(struct firstfetch_task *t, size_t done, size_t n);
int firstfetch_on_tracepoint(bool enabled);
int firstfetch_set_parameter(const char *name, const char *text);
int firstfetch_store_knob(const char *name, const char *text, size_t len);
ssize_t firstfetch_show_knob(const char *name, char *page);
void firstfetch_show_pairs(struct seq_file *file);
void firstfetch_show_profile(struct seq_file *file);

#endif /* FIRSTFETCH_GLUE_H */
