// SPDX-License-Identifier: GPL-2.0
/*
 * falco_events SNAPLEN COMMAND...: runs a command on CPU 0, and prints the events
 * that Falco's driver records for its first thread, with their parameters in hex.
 */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ppm_events_public.h>
#include <ppm_ringbuffer.h>
#include <ppm_tp.h>

/* No header for user space declares g_event_info. */
#include <event_table.c>

/* As the driver is loaded with. */
#define RING_SIZE (32UL << 20)

static void print_event(const struct ppm_evt_hdr *event)
{
	const struct ppm_event_info *info = &g_event_info[event->type];
	size_t width = info->flags & EF_LARGE_PAYLOAD ? 4 : 2;
	const uint8_t *lengths = (const uint8_t *)(event + 1);
	const uint8_t *value = lengths + width * event->nparams;

	printf("%s %s", PPME_IS_ENTER(event->type) ? "enter" : "exit", info->name);
	for (uint32_t i = 0; i < event->nparams; i++) {
		uint32_t len = 0;

		for (size_t at = width; at--;)
			len = len << 8 | lengths[i * width + at];
		printf(" %s=", info->params[i].name);
		for (; len--; value++) {
			putchar_unlocked("0123456789abcdef"[*value >> 4]);
			putchar_unlocked("0123456789abcdef"[*value & 15]);
		}
	}
	putchar('\n');
}

int main(int argc, char **argv)
{
	struct ppm_ring_buffer_info *info;
	cpu_set_t first = {};
	const char *ring;
	int fd, status;
	pid_t pid;

	if (argc < 3)
		errx(2, "usage: falco_events SNAPLEN COMMAND...");
	CPU_SET(0, &first);
	fd = open("/dev/scap0", O_RDWR | O_CLOEXEC);
	info = mmap(NULL, sizeof(*info), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	ring = mmap(NULL, 2 * RING_SIZE, PROT_READ, MAP_SHARED, fd, 0);
	if (info == MAP_FAILED || ring == MAP_FAILED || sched_setaffinity(0, sizeof(first), &first))
		err(1, "cannot map the driver's ring");
	for (long nr = 0; nr < SYSCALL_TABLE_SIZE; nr++)
		ioctl(fd, PPM_IOCTL_ENABLE_SYSCALL, nr);
	if (ioctl(fd, PPM_IOCTL_SET_SNAPLEN, atol(argv[1])) ||
	    ioctl(fd, PPM_IOCTL_ENABLE_TP, KMOD_PROG_SYS_ENTER) ||
	    ioctl(fd, PPM_IOCTL_ENABLE_TP, KMOD_PROG_SYS_EXIT))
		err(1, "cannot start the capture");

	pid = fork();
	if (!pid) {
		execvp(argv[2], argv + 2);
		err(127, "cannot run %s", argv[2]);
	}
	if (waitpid(pid, &status, 0) != pid || status)
		errx(1, "the command failed");
	ioctl(fd, PPM_IOCTL_DISABLE_TP, KMOD_PROG_SYS_ENTER);
	ioctl(fd, PPM_IOCTL_DISABLE_TP, KMOD_PROG_SYS_EXIT);
	if (info->n_drops_buffer)
		errx(1, "the ring was too small");

	for (uint32_t at = 0; at < info->head;) {
		const struct ppm_evt_hdr *event = (const void *)(ring + at);

		if (event->tid == pid)
			print_event(event);
		at += event->len;
	}
	return 0;
}
