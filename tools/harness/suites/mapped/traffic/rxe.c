// SPDX-License-Identifier: GPL-2.0
/*
 * The receive side of Soft RoCE alone. A packet socket on the other end of the veth pair plays
 * the remote host, so the driver never reads a send queue.
 */
#include <arpa/inet.h>
#include <infiniband/verbs.h>
#include <net/if.h>
#include <string.h>
#include <unistd.h>

#include "frame.h"
#include "rdma.h"

#define ROCE_PORT 4791
#define UD_SEND_ONLY 0x64
#define DEFAULT_PARTITION 0xffff
#define QUEUE_KEY 0x11111111
#define REMOTE_QUEUE_PAIR 17
#define DEPTH 8
#define MESSAGE_BYTES (PAYLOAD_BYTES - 24)

/* The UDP payload: the base transport header, the datagram header, the message and a CRC. */
struct datagram {
	uint8_t opcode, flags;
	uint16_t partition;
	uint32_t destination, sequence;
	uint32_t queue_key, source;
	uint8_t message[MESSAGE_BYTES];
	uint32_t crc;
};

_Static_assert(sizeof(struct datagram) == PAYLOAD_BYTES, "a datagram fills a frame");

static struct {
	struct ibv_grh route;
	uint8_t message[MESSAGE_BYTES];
} inbox;

static uint32_t crc32(uint32_t crc, const void *data, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		crc ^= ((const uint8_t *)data)[i];
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	return crc;
}

/* The CRC takes InfiniBand's link header, and all fields that a router may change, as ones. */
static uint32_t invariant_crc(struct frame frame)
{
	const size_t start = offsetof(struct frame, ip), end = sizeof(frame) - sizeof(uint32_t);
	const uint64_t link_header = UINT64_MAX;

	frame.ip.tos = frame.ip.ttl = UINT8_MAX;
	frame.ip.check = frame.udp.check = UINT16_MAX;
	frame.payload[offsetof(struct datagram, destination)] = UINT8_MAX;
	return ~crc32(crc32(UINT32_MAX, &link_header, sizeof(link_header)),
		      (void *)&frame + start, end - start);
}

static void send_datagram(int fd, uint32_t queue_pair, int round)
{
	struct frame frame = make_frame(round);
	struct datagram datagram = {
		.opcode = UD_SEND_ONLY,
		.partition = htons(DEFAULT_PARTITION),
		.destination = htonl(queue_pair),
		.sequence = htonl(round),
		.queue_key = htonl(QUEUE_KEY),
		.source = htonl(REMOTE_QUEUE_PAIR),
	};

	frame.udp.dest = htons(ROCE_PORT);
	fill(datagram.message, MESSAGE_BYTES, round);
	memcpy(frame.payload, &datagram, sizeof(datagram));
	datagram.crc = htole32(invariant_crc(frame));
	memcpy(frame.payload, &datagram, sizeof(datagram));
	must(write(fd, &frame, sizeof(frame)));
}

static struct ibv_context *open_device(void)
{
	struct ibv_device **device = ibv_get_device_list(NULL);

	for (; device && *device; device++)
		if (!strcmp(ibv_get_device_name(*device), RDMA_DEVICE))
			return ibv_open_device(*device);
	errx(1, "libibverbs does not find the device");
}

static struct ibv_qp *create_queue_pair(struct ibv_pd *domain, bool is_shared)
{
	struct ibv_srq_init_attr shared = { .attr = { .max_wr = DEPTH, .max_sge = 2 } };
	struct ibv_cq *completions = ibv_create_cq(domain->context, DEPTH, NULL, NULL, 0);
	struct ibv_qp_init_attr wanted = {
		.qp_type = IBV_QPT_UD,
		.send_cq = completions,
		.recv_cq = completions,
		.srq = is_shared ? ibv_create_srq(domain, &shared) : NULL,
		.cap = { .max_send_wr = 1, .max_recv_wr = DEPTH, .max_recv_sge = 2 },
	};
	struct ibv_qp_attr state = { .qp_state = IBV_QPS_INIT, .port_num = 1, .qkey = QUEUE_KEY };
	struct ibv_qp *pair;

	expect(completions && is_shared == !!wanted.srq);
	pair = ibv_create_qp(domain, &wanted);
	expect(pair);
	expect(!ibv_modify_qp(pair, &state,
			      IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY));
	state.qp_state = IBV_QPS_RTR;
	expect(!ibv_modify_qp(pair, &state, IBV_QP_STATE));
	return pair;
}

static void post_receive(struct ibv_qp *pair, uint32_t key, int round)
{
	struct ibv_sge parts[] = {
		{ (uintptr_t)&inbox.route, sizeof(inbox.route), key },
		{ (uintptr_t)inbox.message, sizeof(inbox.message), key },
	};
	struct ibv_recv_wr request = { round, NULL, parts, ARRAY_SIZE(parts) }, *refused;

	if (pair->srq)
		expect(!ibv_post_srq_recv(pair->srq, &request, &refused));
	else
		expect(!ibv_post_recv(pair, &request, &refused));
}

static struct ibv_wc wait_for_completion(struct ibv_cq *completions)
{
	struct ibv_wc completion;

	for (int tries = 0; tries < 2000; tries++) {
		if (must(ibv_poll_cq(completions, 1, &completion)))
			return completion;
		usleep(5000);
	}
	errx(1, "no datagram arrived");
}

static void receive(bool is_shared)
{
	struct ibv_context *context;
	struct ibv_mr *region;
	struct ibv_pd *domain;
	struct ibv_qp *pair;
	int remote;

	remote = packet_socket(if_nametoindex(PEER_INTERFACE), 0);
	context = open_device();
	expect(context);
	domain = ibv_alloc_pd(context);
	expect(domain);
	region = ibv_reg_mr(domain, &inbox, sizeof(inbox), IBV_ACCESS_LOCAL_WRITE);
	expect(region);
	pair = create_queue_pair(domain, is_shared);

	for (int round = 0; round < ROUNDS; round++) {
		struct ibv_wc completion;

		post_receive(pair, region->lkey, round);
		send_datagram(remote, pair->qp_num, round);
		completion = wait_for_completion(pair->recv_cq);
		expect(completion.status == IBV_WC_SUCCESS && completion.wr_id == round);
		expect(is_filled(inbox.message, MESSAGE_BYTES, round));
	}
}

static void receive_own(void)
{
	receive(false);
}

static void receive_shared(void)
{
	receive(true);
}

void rxe_rq(void)
{
	with_rdma_device("rxe", receive_own);
}

void rxe_srq(void)
{
	with_rdma_device("rxe", receive_shared);
}
