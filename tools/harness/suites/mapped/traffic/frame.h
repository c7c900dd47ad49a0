/* SPDX-License-Identifier: GPL-2.0 */
/* UDP datagrams in Ethernet frames, between two addresses that are reserved for examples. */
#ifndef FRAME_H
#define FRAME_H

#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/udp.h>

#include "traffic.h"

#define SENDER_ADDRESS "192.0.2.2"
#define RECEIVER_ADDRESS "192.0.2.1"
#define RECEIVER_MAC "02:00:00:00:00:01"
#define PAYLOAD_BYTES 128

#pragma pack(push, 1)
struct frame {
	struct ether_header ethernet;
	struct iphdr ip;
	struct udphdr udp;
	uint8_t payload[PAYLOAD_BYTES];
};

#pragma pack(pop)

struct frame make_frame(int round);
void seed_checksum(struct frame *frame);
bool has_checksum(const struct frame *frame);
bool is_frame_of(const struct frame *frame, size_t size, int round);
int packet_socket(int interface, int protocol);

#endif
