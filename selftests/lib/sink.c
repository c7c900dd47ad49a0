// SPDX-License-Identifier: GPL-2.0
/* Destinations for payload. */
#include <errno.h>
#include <fcntl.h>
#include <linux/tls.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pty.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "memory.h"

void sink_receive(struct sink *sink, const char *bytes, size_t len)
{
	while (len) {
		size_t at = sink->received % sink->period;
		size_t part = MIN(len, sink->period - at);

		if (memcmp(bytes, sink->expected + at, part))
			sink->mismatch = true;
		sink->received += part;
		bytes += part;
		len -= part;
	}
}

static void receive_all(struct sink *sink, int fd)
{
	char buf[64 * KIB];
	ssize_t len;

	while ((len = read(fd, buf, sizeof(buf))) > 0)
		sink_receive(sink, buf, len);
}

static void *drain(void *arg)
{
	struct sink *sink = arg;

	receive_all(sink, sink->peer);
	return NULL;
}

static int tcp_pair(int fds[2])
{
	struct sockaddr_in addr = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t len = sizeof(addr);

	fds[1] = socket(AF_INET, SOCK_STREAM, 0);
	if (ioctl(listener, SIOCSIFFLAGS, &loopback) ||
	    bind(listener, (struct sockaddr *)&addr, len) || listen(listener, 1) ||
	    getsockname(listener, (struct sockaddr *)&addr, &len) ||
	    connect(fds[1], (struct sockaddr *)&addr, len))
		return -1;
	fds[0] = accept(listener, NULL, NULL);
	return fds[0] < 0 ? -1 : close(listener);
}

static int use_tls(int fd, int direction)
{
	struct tls12_crypto_info_aes_gcm_128 keys = {
		.info = { TLS_1_2_VERSION, TLS_CIPHER_AES_GCM_128 },
	};

	return setsockopt(fd, SOL_TCP, TCP_ULP, "tls", sizeof("tls")) ?:
	       setsockopt(fd, SOL_TLS, direction, &keys, sizeof(keys));
}

static int stream_pair(enum sink_kind kind, int fds[2])
{
	struct termios raw = {};

	switch (kind) {
	case SINK_PIPE:
		return pipe(fds);
	case SINK_UNIX:
		return socketpair(AF_UNIX, SOCK_STREAM, 0, fds);
	case SINK_TCP:
		return tcp_pair(fds);
	case SINK_TLS:
		return tcp_pair(fds) ?: use_tls(fds[0], TLS_RX) ?: use_tls(fds[1], TLS_TX);
	default:
		cfmakeraw(&raw);
		return openpty(&fds[0], &fds[1], NULL, &raw, NULL);
	}
}

static int open_9p(void)
{
	const char *dir = getenv("FIRSTFETCH_9P_DIR");
	char mounts[4 * FF_PAGE], entry[FF_PAGE];

	/* statfs() would give the type of the host's file system. */
	snprintf(entry, sizeof(entry), " %s 9p rw", dir ?: "");
	errno = EINVAL;
	if (ff_read_file("/proc/mounts", mounts, sizeof(mounts)) < 0 || !strstr(mounts, entry))
		ff_die("$FIRSTFETCH_9P_DIR must name a writable 9p mount");
	return openat(open(dir, O_PATH), "payload", O_RDWR | O_CREAT | O_TRUNC, 0600);
}

void sink_open(struct sink *sink, enum sink_kind kind, const void *expected, size_t period)
{
	int fds[2];

	*sink = (struct sink){ .kind = kind, .peer = -1, .expected = expected, .period = period };
	switch (kind) {
	case SINK_FUSE:
		fuse_sink_open(sink);
		break;
	case SINK_TMPFS:
		sink->fd = memfd_create("sink", 0);
		break;
	case SINK_9P:
		sink->fd = open_9p();
		break;
	default:
		if (stream_pair(kind, fds))
			ff_die("cannot connect a sink of kind %d", kind);
		sink->peer = fds[0];
		sink->fd = fds[1];
		errno = pthread_create(&sink->thread, NULL, drain, sink);
		if (errno)
			ff_die("cannot start the sink's reader");
	}
	if (sink->fd < 0)
		ff_die("cannot open a sink of kind %d", kind);
}

ssize_t sink_close(struct sink *sink)
{
	if (sink->peer < 0) {
		lseek(sink->fd, 0, SEEK_SET);
		receive_all(sink, sink->fd);
	}
	close(sink->fd);
	if (sink->peer >= 0) {
		pthread_join(sink->thread, NULL);
		/* A pty's reader that is delayed can be told of the close before the last bytes. */
		receive_all(sink, sink->peer);
		close(sink->peer);
	}
	return sink->mismatch ? -EBADMSG : sink->received;
}
