// SPDX-License-Identifier: GPL-2.0
/* Runs the case that is named, or all of those in sound/. */
#include <err.h>
#include <sys/mman.h>

#include "sound/sound.h"

static struct {
	const char *name;
	void (*run)(void);
} cases[64];
static int count;

void add_case(const char *name, void (*run)(void))
{
	cases[count].name = name;
	cases[count++].run = run;
}

void check_at(const char *file, int line, int holds)
{
	if (!holds)
		err(1, "%s:%d", file, line);
}

void show(const void *bytes, size_t size)
{
	int null = open("/dev/null", O_WRONLY);

	check(write(null, bytes, size) == size && !close(null));
}

int status_of(pid_t child)
{
	int status;

	check(waitpid(child, &status, 0) == child);
	return status;
}

void scribble(void *start, size_t size)
{
	uintptr_t own = (uintptr_t)&cases >> 12 ^ (uintptr_t)&size;

	for (char *byte = start; size--; own = own * 6364136223846793005 + 1)
		*byte++ = own >> 56 | 1;
}

/* Sends a file through a mapping, in one call. */
static int send_mapped(const char *path)
{
	int file = open(path, O_RDONLY);
	off_t size = lseek(file, 0, SEEK_END);

	return write(STDOUT_FILENO, mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0), size) != size;
}

int main(int argc, char **argv)
{
	int right = 0;

	if (argc == 3 && !strcmp(argv[1], "send_mapped"))
		return send_mapped(argv[2]);
	for (int i = 0; i < count; i++) {
		pid_t child;

		if (argc > 1 && strcmp(argv[1], cases[i].name))
			continue;
		child = fork();
		if (!child) {
			cases[i].run();
			_exit(0);
		}
		if (status_of(child))
			warnx("%s went wrong", cases[i].name);
		else
			right++;
	}
	printf("%d right\n", right);
	return 0;
}
