// SPDX-License-Identifier: GPL-2.0
/* What several kinds of traffic need. */
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <liburing.h>
#include <limits.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "traffic.h"

#define WAIT_MILLISECONDS 20000

void expect_at(bool holds, const char *file, int line, const char *text)
{
	if (!holds)
		errx(1, "%s:%d: expected %s", file, line, text);
}

long must_at(long result, const char *file, int line, const char *text)
{
	if (result < 0)
		err(1, "%s:%d: %s", file, line, text);
	return result;
}

long to_errno(long result)
{
	if (result < 0)
		errno = -result;
	return result;
}

/* The child's exit frees its descriptors, its mappings and its namespace, even if it fails. */
bool succeeds_in_child(void (*run)(void), int seconds)
{
	pid_t child = must(fork());
	int status;

	if (!child) {
		alarm(seconds);
		run();
		exit(0);
	}
	must(waitpid(child, &status, 0));
	if (WIFSIGNALED(status))
		warnx("%s", WTERMSIG(status) == SIGALRM ? "timed out" : strsignal(WTERMSIG(status)));
	return !status;
}

/* The script stops at its first failing command. */
bool shell(const char *script)
{
	pid_t child = must(fork());
	int status;

	if (!child)
		must(execlp("sh", "sh", "-ec", script, NULL));
	must(waitpid(child, &status, 0));
	if (status)
		warnx("this script failed:\n%s", script);
	return !status;
}

static void *map(int flags, int fd, size_t size, long offset)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, offset);

	if (memory == MAP_FAILED)
		err(1, "mmap of %zu bytes", size);
	return memory;
}

void *map_shared(int fd, size_t size, long offset)
{
	return map(MAP_SHARED, fd, size, offset);
}

void *map_private(size_t size)
{
	return map(MAP_PRIVATE | MAP_ANONYMOUS, -1, size, 0);
}

void wait_readable(int fd)
{
	struct pollfd readable = { .fd = fd, .events = POLLIN };

	if (!must(poll(&readable, 1, WAIT_MILLISECONDS)))
		errx(1, "no data arrived");
}

static uint8_t pattern(size_t index, int round)
{
	return index * 7 + round + 1;
}

/* Writes the bytes that is_filled() expects of this round. */
void fill(void *data, size_t size, int round)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)data)[i] = pattern(i, round);
}

bool is_filled(const void *data, size_t size, int round)
{
	for (size_t i = 0; i < size; i++)
		if (((const uint8_t *)data)[i] != pattern(i, round))
			return false;
	return true;
}

/* Moves to a network namespace that has no other traffic. Returns the index of its loopback. */
int enter_own_network(void)
{
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int fd;

	must(unshare(CLONE_NEWNET));
	fd = must(socket(AF_INET, SOCK_DGRAM, 0));
	must(ioctl(fd, SIOCSIFFLAGS, &loopback));
	close(fd);
	return if_nametoindex("lo");
}

/* Returns an entry that is all zeroes. */
struct io_uring_sqe *next_sqe(struct io_uring *ring)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(ring);

	expect(sqe);
	return memset(sqe, 0, (ring->flags & IORING_SETUP_SQE128 ? 2 : 1) * sizeof(*sqe));
}

/* Returns the result of the one request that is queued, and stores its flags if asked to. */
int submit_and_wait(struct io_uring *ring, unsigned int *flags)
{
	struct io_uring_cqe *cqe;
	int result;

	must_uring(io_uring_submit(ring));
	must_uring(io_uring_wait_cqe(ring, &cqe));
	result = cqe->res;
	if (flags)
		*flags = cqe->flags;
	io_uring_cqe_seen(ring, cqe);
	return result;
}

/* Loads a BPF object from this program's directory. */
struct bpf_object *load_bpf(const char *name)
{
	char self[PATH_MAX] = "", *path;
	struct bpf_object *object;

	must(readlink("/proc/self/exe", self, sizeof(self) - 1));
	must(asprintf(&path, "%s/%s", dirname(self), name));
	object = bpf_object__open(path);
	if (!object || bpf_object__load(object))
		err(1, "%s", path);
	free(path);
	return object;
}

/* Writes blocks and reads them back, past the page cache. */
void exercise_disk(const char *path)
{
	int fd = must(open(path, O_RDWR | O_DIRECT));
	void *block = map_private(PAGE);

	for (int round = 0; round < ROUNDS; round++) {
		fill(block, PAGE, round);
		expect(must(pwrite(fd, block, PAGE, round * PAGE)) == PAGE);
	}
	for (int round = 0; round < ROUNDS; round++) {
		expect(must(pread(fd, block, PAGE, round * PAGE)) == PAGE);
		expect(is_filled(block, PAGE, round));
	}
	close(fd);
}
