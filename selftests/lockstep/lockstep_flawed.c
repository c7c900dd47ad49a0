// SPDX-License-Identifier: GPL-2.0
/*
 * Programs that lockstep must stop: some print what they should not, and some
 * make a call that it cannot check. Each ends with "finished" if it is let.
 * They only read past their bounds, and corrupt nothing.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define SECRET	"secret-secret-secret-secret-secr"
#define BLOCK	sizeof(SECRET)

/* Keeps the compiler from seeing a flaw. */
static void *opaque(void *pointer)
{
	asm volatile("" : "+r"(pointer) : : "memory");
	return pointer;
}

static void print(const void *bytes, size_t size)
{
	if (write(STDOUT_FILENO, bytes, size) != size)
		err(1, "write");
}

/* Stands for a branch on corrupted data: the leader's mappings are the highest. */
static int is_leader(void)
{
	return getauxval(AT_BASE) > 0x700000000000;
}

static void stack_address(void)
{
	int local;

	printf("at %p\n", &local);
}

static void heap_address(void)
{
	printf("at %p\n", malloc(1));
}

static void code_address(void)
{
	printf("at %p\n", code_address);
}

static void library_address(void)
{
	printf("at %p\n", stdout);
}

static void past_block(void)
{
	char *public = calloc(1, BLOCK);

	opaque(strdup(SECRET));
	print(opaque(public), 4 * BLOCK);
}

static void freed_block(void)
{
	char *secret = opaque(strdup(SECRET SECRET)), *stale = opaque(secret);

	free(secret);
	print(stale + BLOCK, BLOCK / 2);
}

static void reused_block(void)
{
	char *public = opaque(malloc(BLOCK)), *stale = opaque(public);

	free(public);
	opaque(strdup(SECRET));
	print(stale, BLOCK);
}

static void in_child(void)
{
	if (!fork()) {
		heap_address();
		exit(0);
	}
	wait(NULL);
}

static void in_message(void)
{
	void *pointer = &pointer;
	struct iovec parts[] = { { "head", 4 }, { &pointer, sizeof(pointer) } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = 2 };
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) || sendmsg(pair[0], &message, 0) < 0)
		err(1, "sendmsg");
}

static void in_name(void)
{
	char name[32];

	snprintf(name, sizeof(name), "leak-%p", name);
	close(open(name, O_CREAT | O_WRONLY, 0600));
}

/* GnuPG names its lock files so. The monitor takes the address out, and lets the program go on. */
static void in_new_name(void)
{
	char name[32], address[32];

	snprintf(address, sizeof(address), "%p", name);
	snprintf(name, sizeof(name), "new-%.27s", address);
	if (open(name, O_CREAT | O_EXCL | O_WRONLY, 0600) < 0 || unlink(name))
		err(1, "open");
	puts(strstr(name, address) ? "leaked" : "scrubbed");
}

static void in_signal(void)
{
	sigqueue(getppid(), 0, (union sigval){ .sival_ptr = stdout });
}

/* Stands for a generator that the monitor knows nothing of. */
static void own_seed(void)
{
	srandom((uintptr_t)stdout >> 12);
	printf("%010ld\n", random());
}

static void in_exec(void)
{
	char word[32];

	snprintf(word, sizeof(word), "%p", word);
	execl("/bin/echo", "echo", word, "finished", NULL);
}

static void other_call(void)
{
	syscall(is_leader() ? SYS_getppid : SYS_getpid);
}

static void follower_crashes(void)
{
	if (!is_leader())
		printf("%c", *(char *)opaque(NULL));
}

static void follower_spins(void)
{
	while (!is_leader())
		opaque(NULL);
}

static void thread(void)
{
	pthread_t other;

	if (pthread_create(&other, NULL, opaque, NULL) || pthread_join(other, NULL))
		errx(1, "pthread_create");
}

static void unknown_call(void)
{
	syscall(SYS_kcmp, 0, 0, 0, 0, 0);
}

static void call_of_32_bits(void)
{
	long getpid_32 = 20;

	asm volatile("int $0x80" : "+a"(getpid_32) : : "memory");
}

static void shared_later(void)
{
	void *page = mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (mprotect(page, 1, PROT_READ | PROT_WRITE))
		err(1, "mprotect");
}

static void huge_write(void)
{
	size_t size = (8 << 20) + 1;

	if (write(open("/dev/null", O_WRONLY), calloc(1, size), size) != size)
		err(1, "write");
}

/* For --on-divergence=continue: all that a process may do once it is alone. */
static void then_anything(void)
{
	heap_address();
	fflush(stdout);
	in_child();
	thread();
	unknown_call();
	printf("%d\n", __builtin_ia32_rdtsc() > 0);
}

#define CASE(name) { #name, name }

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = {
	CASE(stack_address), CASE(heap_address), CASE(code_address), CASE(library_address),
	CASE(past_block), CASE(freed_block), CASE(reused_block),
	CASE(in_child), CASE(in_message), CASE(in_name), CASE(in_exec),
	CASE(other_call), CASE(follower_crashes), CASE(follower_spins),
	CASE(thread), CASE(unknown_call), CASE(call_of_32_bits), CASE(shared_later),
	CASE(huge_write), CASE(in_new_name), CASE(in_signal), CASE(own_seed), CASE(then_anything),
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 2 && i < sizeof(cases) / sizeof(*cases); i++) {
		if (!strcmp(argv[1], cases[i].name)) {
			cases[i].run();
			puts("finished");
			return 0;
		}
	}
	errx(2, "usage: %s CASE", argv[0]);
}
