// SPDX-License-Identifier: GPL-2.0
/* An AF_XDP socket in copy mode sends frames to itself, and has the kernel add their checksums. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/if_link.h>
#include <linux/if_xdp.h>

#include "frame.h"

/* Debian 12's headers lack these. */
#define UMEM_SOFTWARE_CHECKSUM (1 << 1)
#define UMEM_HAS_METADATA (1 << 2)
#define DESCRIPTOR_HAS_METADATA (1 << 1)
#define METADATA_ASKS_CHECKSUM (1 << 1)

struct umem_registration {
	uint64_t address, size;
	uint32_t chunk_size, headroom, flags, metadata_size;
};

struct tx_chunk {
	uint64_t flags;
	uint16_t csum_start, csum_offset;
	uint32_t unused;
	struct frame frame;
};

/* The first SLOTS pages of the UMEM are for sending, and as many again for receiving. */
#define SLOTS 8

struct ring {
	uint32_t *producer, *consumer;
	void *entries;
};

struct xsk {
	int fd;
	void *umem;
	struct ring tx, completion, fill, rx;
};

static struct ring map_ring(int fd, const struct xdp_ring_offset *layout, size_t entry, long offset)
{
	void *base = map_shared(fd, layout->desc + SLOTS * entry, offset);

	return (struct ring){
		base + layout->producer, base + layout->consumer, base + layout->desc
	};
}

static struct xsk open_socket(int interface)
{
	static const int rings[] = {
		XDP_TX_RING, XDP_UMEM_COMPLETION_RING, XDP_UMEM_FILL_RING, XDP_RX_RING
	};
	struct sockaddr_xdp address = { AF_XDP, XDP_COPY, interface };
	int fd = must(socket(AF_XDP, SOCK_RAW, 0)), slots = SLOTS;
	struct xsk xsk = { fd, map_private(2 * SLOTS * PAGE) };
	struct umem_registration umem = {
		.address = (uintptr_t)xsk.umem,
		.size = 2 * SLOTS * PAGE,
		.chunk_size = PAGE,
		.flags = UMEM_SOFTWARE_CHECKSUM | UMEM_HAS_METADATA,
		.metadata_size = offsetof(struct tx_chunk, frame),
	};
	struct xdp_mmap_offsets layout;
	socklen_t size = sizeof(layout);

	must(setsockopt(fd, SOL_XDP, XDP_UMEM_REG, &umem, sizeof(umem)));
	for (size_t i = 0; i < ARRAY_SIZE(rings); i++)
		must(setsockopt(fd, SOL_XDP, rings[i], &slots, sizeof(slots)));
	must(getsockopt(fd, SOL_XDP, XDP_MMAP_OFFSETS, &layout, &size));
	xsk.tx = map_ring(fd, &layout.tx, sizeof(struct xdp_desc), XDP_PGOFF_TX_RING);
	xsk.rx = map_ring(fd, &layout.rx, sizeof(struct xdp_desc), XDP_PGOFF_RX_RING);
	xsk.fill = map_ring(fd, &layout.fr, sizeof(uint64_t), XDP_UMEM_PGOFF_FILL_RING);
	xsk.completion = map_ring(fd, &layout.cr, sizeof(uint64_t), XDP_UMEM_PGOFF_COMPLETION_RING);
	must(bind(fd, (struct sockaddr *)&address, sizeof(address)));
	return xsk;
}

static void redirect_to(int fd, int interface)
{
	struct bpf_object *object = load_bpf("xdp.bpf.o");
	int program = bpf_program__fd(bpf_object__find_program_by_name(object, "redirect"));
	int key = 0;

	must(bpf_map_update_elem(bpf_object__find_map_fd_by_name(object, "sockets"), &key, &fd, 0));
	must(bpf_xdp_attach(interface, program, XDP_FLAGS_SKB_MODE, NULL));
}

static void transmit(struct xsk *xsk, int round)
{
	int slot = round % SLOTS;
	struct tx_chunk *chunk = xsk->umem + slot * PAGE;

	*chunk = (struct tx_chunk){
		.flags = METADATA_ASKS_CHECKSUM,
		.csum_start = offsetof(struct frame, udp),
		.csum_offset = offsetof(struct udphdr, check),
		.frame = make_frame(round),
	};
	seed_checksum(&chunk->frame);
	((struct xdp_desc *)xsk->tx.entries)[slot] = (struct xdp_desc){
		.addr = (void *)&chunk->frame - xsk->umem,
		.len = sizeof(chunk->frame),
		.options = DESCRIPTOR_HAS_METADATA,
	};
	store_release(xsk->tx.producer, round + 1);
	must(send(xsk->fd, NULL, 0, MSG_DONTWAIT));
}

void xdp(void)
{
	int loopback = enter_own_network();
	struct xsk xsk = open_socket(loopback);

	redirect_to(xsk.fd, loopback);
	for (int round = 0; round < ROUNDS; round++) {
		int slot = round % SLOTS;
		struct xdp_desc *received = (struct xdp_desc *)xsk.rx.entries + slot;

		((uint64_t *)xsk.fill.entries)[slot] = (SLOTS + slot) * PAGE;
		store_release(xsk.fill.producer, round + 1);
		transmit(&xsk, round);

		wait_readable(xsk.fd);
		expect(load_acquire(xsk.rx.producer) == round + 1);
		expect(is_frame_of(xsk.umem + received->addr, received->len, round));
		expect(has_checksum(xsk.umem + received->addr));
		store_release(xsk.rx.consumer, round + 1);
		expect(load_acquire(xsk.completion.producer) == round + 1);
		store_release(xsk.completion.consumer, round + 1);
	}
}
