// SPDX-License-Identifier: GPL-2.0
/* Files, memory, time, threads, children and the environment. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "lib.h"

void ff_die(const char *fmt, ...)
{
	const char *reason = strerror(errno);
	va_list args;

	fflush(stdout);
	fputs("# ", stderr);
	va_start(args, fmt);
	vfprintf(stderr, fmt, args);
	va_end(args);
	fprintf(stderr, ": %s\n", reason);
	_exit(EXIT_FAILURE);
}

ssize_t ff_read_file(const char *path, char *buf, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t len = 0, n;

	if (fd < 0)
		return -errno;
	while ((n = read(fd, buf + len, size - 1 - len)) > 0)
		len += n;
	buf[len] = '\0';
	if (n < 0)
		len = -errno;
	close(fd);
	return len;
}

int ff_write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	ssize_t len = strlen(text), n;
	int err = 0;

	if (fd < 0)
		return -errno;
	n = write(fd, text, len);
	if (n != len)
		err = n < 0 ? -errno : -EIO;
	close(fd);
	return err;
}

void *ff_map(size_t size)
{
	void *addr = mmap(NULL, size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (addr == MAP_FAILED)
		ff_die("cannot map %zu bytes", size);
	return addr;
}

bool ff_all(const void *buf, int byte, size_t len)
{
	const uint8_t *bytes = buf;

	return !len || (bytes[0] == (uint8_t)byte && !memcmp(bytes, bytes + 1, len - 1));
}

double ff_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

pthread_t ff_spawn(void *(*fn)(void *), void *arg)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, fn, arg);
	if (errno)
		ff_die("cannot start a thread");
	return thread;
}

int ff_wait(pid_t pid)
{
	int status;

	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) != pid)
		ff_die("cannot wait for process %d", pid);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int ff_wait_blocked(pid_t tid, long nr)
{
	double deadline = ff_now() + FF_PATIENCE;
	char path[64], text[256], *end;

	snprintf(path, sizeof(path), "/proc/%d/syscall", tid);
	do {
		ssize_t len = ff_read_file(path, text, sizeof(text));

		if (len < 0)
			return len;
		if (strtol(text, &end, 10) == nr && end != text)
			return 0;
		usleep(1000);
	} while (ff_now() < deadline);
	return -ETIMEDOUT;
}

unsigned long ff_env(const char *name, unsigned long fallback)
{
	const char *text = getenv(name);
	unsigned long value;
	char *end;

	if (!text)
		return fallback;
	errno = 0;
	value = strtoul(text, &end, 10);
	if (!isdigit(*text) || *end || errno) {
		errno = EINVAL;
		ff_die("%s must be a whole number, not \"%s\"", name, text);
	}
	return value;
}

bool ff_has_x32(void)
{
#ifdef __x86_64__
	return syscall(__X32_SYSCALL_BIT | SYS_getpid) > 0;
#else
	return false;
#endif
}

int ff_linux_major(void)
{
	struct utsname system;

	if (uname(&system))
		ff_die("uname");
	return atoi(system.release);
}

bool ff_is_realtime(void)
{
	struct utsname name;

	return !uname(&name) && strstr(name.version, " PREEMPT_RT ");
}
