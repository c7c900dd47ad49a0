/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TRAFFIC_H
#define TRAFFIC_H

#include <err.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define load_acquire(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define store_release(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)

/* How many messages each kind of traffic sends. It is enough to wrap every small ring. */
#define ROUNDS 40
#define TIMEOUT_SECONDS 60
#define PAGE 4096
#define DISK_BYTES (1 << 20)

/* Each of these ends the program with a message if what it is given has failed. */
#define expect(condition) expect_at(condition, __FILE__, __LINE__, #condition)
/* For a call that returns a negative number and sets errno. Gives the call's result. */
#define must(call) must_at(call, __FILE__, __LINE__, #call)
/* For a call that returns a negated error number. Gives the call's result. */
#define must_uring(call) must(to_errno(call))

struct bpf_object;
struct io_uring;

/* support.c */
void expect_at(bool holds, const char *file, int line, const char *text);
long must_at(long result, const char *file, int line, const char *text);
long to_errno(long result);
bool succeeds_in_child(void (*run)(void), int seconds);
bool shell(const char *script);
void *map_shared(int fd, size_t size, long offset);
void *map_private(size_t size);
void wait_readable(int fd);
void fill(void *data, size_t size, int round);
bool is_filled(const void *data, size_t size, int round);
int enter_own_network(void);
struct io_uring_sqe *next_sqe(struct io_uring *ring);
int submit_and_wait(struct io_uring *ring, unsigned int *flags);
struct bpf_object *load_bpf(const char *name);
void exercise_disk(const char *path);

/* The kinds of traffic, which main.c describes. */
void uring_socket(void);
void uring_buffers(void);
void packet_tx(void);
void packet_rx_v2(void);
void packet_rx_v3(void);
void xdp(void);
void ublk_control(void);
void ublk_add(void);
void ublk_io(void);
void ublk_delete(void);
void kvm_sync(void);
void rxe_rq(void);
void rxe_srq(void);
void siw_ping(void);
void tcmu(void);
void perf(void);
void bpf_ringbuf(void);
void bpf_user_ringbuf(void);

#endif
