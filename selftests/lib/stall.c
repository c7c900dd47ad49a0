// SPDX-License-Identifier: GPL-2.0
/* Stalling a fetch in a page fault, with userfaultfd. */
#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib.h"

int ff_stall_init(struct ff_stall *stall, void *addr, size_t size)
{
	struct uffdio_api api = { .api = UFFD_API };
	struct uffdio_register range = {
		.range = { .start = (uintptr_t)addr, .len = size },
		.mode = UFFDIO_REGISTER_MODE_MISSING,
	};
	int err;

	stall->addr = addr;
	stall->size = size;
	stall->uffd = syscall(SYS_userfaultfd, O_CLOEXEC);
	if (stall->uffd < 0)
		return -errno;
	if (!madvise(addr, size, MADV_DONTNEED) &&
	    !ioctl(stall->uffd, UFFDIO_API, &api) &&
	    !ioctl(stall->uffd, UFFDIO_REGISTER, &range))
		return 0;
	err = -errno;
	close(stall->uffd);
	return err;
}

int ff_stall_await(struct ff_stall *stall)
{
	struct uffd_msg msg;

	if (TEMP_FAILURE_RETRY(read(stall->uffd, &msg, sizeof(msg))) < 0)
		return -errno;
	return msg.event == UFFD_EVENT_PAGEFAULT ? 0 : -EPROTO;
}

int ff_stall_supply(struct ff_stall *stall, const void *contents)
{
	struct uffdio_copy copy = {
		.dst = (uintptr_t)stall->addr,
		.src = (uintptr_t)contents,
		.len = stall->size,
	};

	return ioctl(stall->uffd, UFFDIO_COPY, &copy) ? -errno : 0;
}

int ff_stall_release(struct ff_stall *stall, int byte)
{
	void *contents = memset(ff_map(stall->size), byte, stall->size);
	int err = ff_stall_supply(stall, contents);

	munmap(contents, stall->size);
	return err;
}

void ff_stall_destroy(struct ff_stall *stall)
{
	close(stall->uffd);
}
