// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <linux/if_packet.h>
#include <netinet/ether.h>
#include <string.h>

#include "frame.h"

#define DATAGRAM_BYTES (sizeof(struct udphdr) + PAYLOAD_BYTES)
#define DISCARD_PORT 9

/* The Internet checksum's sum, of an even number of bytes of a frame. */
static uint16_t add_up(uint32_t sum, const struct frame *frame, size_t offset, size_t size)
{
	const uint8_t *bytes = (const uint8_t *)frame + offset;

	for (size_t i = 0; i < size; i += 2)
		sum += bytes[i] << 8 | bytes[i + 1];
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return sum;
}

static uint16_t pseudo_header_sum(const struct frame *frame)
{
	return add_up(IPPROTO_UDP + DATAGRAM_BYTES, frame, offsetof(struct frame, ip.saddr),
		      2 * sizeof(in_addr_t));
}

/* The datagram has this round's payload, and no checksum. */
struct frame make_frame(int round)
{
	struct frame frame = {
		.ethernet = { .ether_shost = { 2, 0, 0, 0, 0, 2 }, .ether_type = htons(ETH_P_IP) },
		.ip = {
			.version = IPVERSION,
			.ihl = sizeof(struct iphdr) / 4,
			.tot_len = htons(sizeof(struct iphdr) + DATAGRAM_BYTES),
			.ttl = IPDEFTTL,
			.protocol = IPPROTO_UDP,
			.saddr = inet_addr(SENDER_ADDRESS),
			.daddr = inet_addr(RECEIVER_ADDRESS),
		},
		.udp = {
			.source = htons(DISCARD_PORT),
			.dest = htons(DISCARD_PORT),
			.len = htons(DATAGRAM_BYTES),
		},
	};

	memcpy(frame.ethernet.ether_dhost, ether_aton(RECEIVER_MAC), ETH_ALEN);
	frame.ip.check = htons(~add_up(0, &frame, offsetof(struct frame, ip), sizeof(frame.ip)));
	fill(frame.payload, PAYLOAD_BYTES, round);
	return frame;
}

/* Does the sender's part of checksum offload. */
void seed_checksum(struct frame *frame)
{
	frame->udp.check = htons(pseudo_header_sum(frame));
}

bool has_checksum(const struct frame *frame)
{
	return add_up(pseudo_header_sum(frame), frame, offsetof(struct frame, udp),
		      DATAGRAM_BYTES) == 0xffff;
}

bool is_frame_of(const struct frame *frame, size_t size, int round)
{
	return size == sizeof(*frame) && is_filled(frame->payload, PAYLOAD_BYTES, round);
}

/* A socket of protocol 0 only sends. */
int packet_socket(int interface, int protocol)
{
	struct sockaddr_ll address = {
		.sll_family = AF_PACKET,
		.sll_protocol = htons(protocol),
		.sll_ifindex = interface,
	};
	int fd = must(socket(AF_PACKET, SOCK_RAW, 0));

	must(bind(fd, (struct sockaddr *)&address, sizeof(address)));
	return fd;
}
