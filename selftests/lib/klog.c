// SPDX-License-Identifier: GPL-2.0
/* Reading the kernel log from a mark onwards. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib.h"

int ff_log_mark(void)
{
	int fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0 || lseek(fd, 0, SEEK_END) < 0)
		ff_die("cannot open /dev/kmsg");
	return fd;
}

/* A record is "PREFIX;MESSAGE\n", with \xNN for backslashes and control bytes. */
static void put_message(FILE *out, const char *record)
{
	const char *p = strchrnul(record, ';');
	unsigned char byte;

	for (p += !!*p; *p && *p != '\n'; p++) {
		if (*p == '\\' && sscanf(p, "\\x%2hhx", &byte) == 1) {
			fputc(byte, out);
			p += 3;
		} else {
			fputc(*p, out);
		}
	}
	fputc('\n', out);
}

char *ff_log_since(int mark)
{
	char record[8192], *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	ssize_t len;

	if (!out)
		ff_die("open_memstream");
	while ((len = read(mark, record, sizeof(record) - 1)) > 0) {
		record[len] = '\0';
		put_message(out, record);
	}
	/* EPIPE means that messages were lost, which no test may overlook. */
	if (len < 0 && errno != EAGAIN)
		ff_die("cannot read /dev/kmsg");
	fclose(out);
	return text;
}
