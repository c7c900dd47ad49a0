// SPDX-License-Identifier: GPL-2.0
/* Makes each request of /dev/pages, with its pages mapped as that request needs. */
#include <err.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pages.h"

#define PAGE 4096

static int device;

static void ask(enum request request, unsigned long argument)
{
	if (ioctl(device, request, argument))
		err(1, "request %#x", request);
}

static char *map(int flags, int fd, int page)
{
	char *address = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, flags, fd, page * PAGE);

	if (address == MAP_FAILED)
		err(1, "mmap");
	*address = 1;
	return address;
}

int main(void)
{
	char *pages[NR_KINDS], *own;

	device = open("/dev/pages", O_RDWR);
	for (int kind = 0; kind < NR_KINDS; kind++)
		pages[kind] = map(MAP_SHARED, device, kind);
	ask(READ_EACH_KIND, 0);
	ask(READ_IN_EACH_WAY, 0);
	ask(READ_HARMLESSLY, 1000);
	ask(READ_HARMLESSLY, 1001);

	/* The child's mappings go, and ours stay. */
	if (!fork())
		return 0;
	wait(NULL);
	ask(READ_AFTER_FORK, 0);

	for (int kind = 0; kind < NR_KINDS; kind++)
		munmap(pages[kind], PAGE);
	ask(READ_AFTER_UNMAP, 0);

	own = map(MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ask(PIN, (unsigned long)own);
	munmap(own, PAGE);
	ask(READ_PINNED, 0);
	return 0;
}
