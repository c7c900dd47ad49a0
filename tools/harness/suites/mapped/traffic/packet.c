// SPDX-License-Identifier: GPL-2.0
/* The rings of packet sockets, on a loopback device. */
#include <linux/if_packet.h>
#include <linux/virtio_net.h>
#include <string.h>
#include <unistd.h>

#include "frame.h"

/* A slot is both a block and a frame. */
#define SLOTS 8

static void set_option(int fd, int name, int value)
{
	must(setsockopt(fd, SOL_PACKET, name, &value, sizeof(value)));
}

static void *map_ring(int fd, int direction, int version)
{
	struct tpacket_req3 request = {
		.tp_block_size = PAGE,
		.tp_block_nr = SLOTS,
		.tp_frame_size = PAGE,
		.tp_frame_nr = SLOTS,
		.tp_retire_blk_tov = 4,
	};

	set_option(fd, PACKET_VERSION, version);
	must(setsockopt(fd, SOL_PACKET, direction, &request, sizeof(request)));
	return map_shared(fd, SLOTS * PAGE, 0);
}

static void send_frame(int fd, int round)
{
	struct frame frame = make_frame(round);

	must(write(fd, &frame, sizeof(frame)));
}

void packet_tx(void)
{
	const struct virtio_net_hdr offload = {
		.flags = VIRTIO_NET_HDR_F_NEEDS_CSUM,
		.hdr_len = offsetof(struct frame, payload),
		.csum_start = offsetof(struct frame, udp),
		.csum_offset = offsetof(struct udphdr, check),
	};
	int loopback = enter_own_network();
	int sender = packet_socket(loopback, 0), receiver = packet_socket(loopback, ETH_P_IP);
	void *ring;

	set_option(sender, PACKET_VNET_HDR, 1);
	ring = map_ring(sender, PACKET_TX_RING, TPACKET_V2);
	for (int round = 0; round < ROUNDS; round++) {
		struct tpacket2_hdr *slot = ring + round % SLOTS * PAGE;
		void *data = (void *)slot + TPACKET_ALIGN(sizeof(*slot));
		struct frame frame = make_frame(round), received;

		expect(load_acquire(&slot->tp_status) == TP_STATUS_AVAILABLE);
		seed_checksum(&frame);
		memcpy(data, &offload, sizeof(offload));
		memcpy(data + sizeof(offload), &frame, sizeof(frame));
		slot->tp_len = sizeof(offload) + sizeof(frame);
		store_release(&slot->tp_status, TP_STATUS_SEND_REQUEST);
		must(send(sender, NULL, 0, MSG_DONTWAIT));
		wait_readable(receiver);
		expect(is_frame_of(&received, read(receiver, &received, sizeof(received)), round));
	}
}

void packet_rx_v2(void)
{
	int loopback = enter_own_network();
	int sender = packet_socket(loopback, 0), receiver = packet_socket(loopback, ETH_P_IP);
	void *ring = map_ring(receiver, PACKET_RX_RING, TPACKET_V2);

	for (int round = 0; round < ROUNDS; round++) {
		struct tpacket2_hdr *slot = ring + round % SLOTS * PAGE;

		send_frame(sender, round);
		wait_readable(receiver);
		expect(load_acquire(&slot->tp_status) & TP_STATUS_USER);
		expect(is_frame_of((void *)slot + slot->tp_mac, slot->tp_snaplen, round));
		store_release(&slot->tp_status, TP_STATUS_KERNEL);
	}
}

/* Returns the number of the first round that the block does not hold. */
static int consume_block(struct tpacket_block_desc *block, int round)
{
	struct tpacket_hdr_v1 *header = &block->hdr.bh1;
	struct tpacket3_hdr *packet;

	expect(load_acquire(&header->block_status) & TP_STATUS_USER);
	packet = (void *)block + header->offset_to_first_pkt;
	for (unsigned int i = 0; i < header->num_pkts; i++) {
		expect(is_frame_of((void *)packet + packet->tp_mac, packet->tp_snaplen, round++));
		packet = (void *)packet + packet->tp_next_offset;
	}
	store_release(&header->block_status, TP_STATUS_KERNEL);
	return round;
}

void packet_rx_v3(void)
{
	int loopback = enter_own_network();
	int sender = packet_socket(loopback, 0), receiver = packet_socket(loopback, ETH_P_IP);
	void *ring = map_ring(receiver, PACKET_RX_RING, TPACKET_V3);
	int sent = 0, received = 0, block = 0;

	while (sent < ROUNDS) {
		send_frame(sender, sent++);
		send_frame(sender, sent++);
		while (received < sent) {
			wait_readable(receiver);
			received = consume_block(ring + block++ % SLOTS * PAGE, received);
		}
	}
}
