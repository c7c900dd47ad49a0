// SPDX-License-Identifier: GPL-2.0
/* A ublk disk in memory, with one queue of one request. */
#include <fcntl.h>
#include <liburing.h>
#include <linux/ublk_cmd.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "traffic.h"

/* The number is fixed, so that separate runs of this program find the same disk. */
#define DEVICE 42
#define SERVER_PATH "/dev/ublkc42"
#define DISK_PATH "/dev/ublkb42"

#define SECTOR_SHIFT 9
#define REQUEST_BYTES (16 * PAGE)

/* Debian 12's headers have only the numbers of the commands, without their ioctl encoding. */
#define GET(name) _IOR('u', UBLK_CMD_GET_##name, struct ublksrv_ctrl_cmd)
#define CONTROL(name) _IOWR('u', UBLK_CMD_##name, struct ublksrv_ctrl_cmd)
#define IO(name) _IOWR('u', UBLK_IO_##name, struct ublksrv_io_cmd)

struct channel {
	int fd;
	struct io_uring ring;
	__u8 sqe_flags;
};

/* Commands that make or remove a disk can sleep, so they go straight to a worker. */
static struct channel controller = { .sqe_flags = IOSQE_ASYNC };

static void open_channel(struct channel *channel, const char *path)
{
	channel->fd = must(open(path, O_RDWR));
	must_uring(io_uring_queue_init(4, &channel->ring, IORING_SETUP_SQE128));
}

static int command(struct channel *channel, unsigned int op, const void *payload, size_t size)
{
	struct io_uring_sqe *sqe = next_sqe(&channel->ring);

	sqe->opcode = IORING_OP_URING_CMD;
	sqe->flags = channel->sqe_flags;
	sqe->fd = channel->fd;
	sqe->cmd_op = op;
	memcpy((void *)sqe + offsetof(struct io_uring_sqe, cmd), payload, size);
	return submit_and_wait(&channel->ring, NULL);
}

static void manage(unsigned int op, void *buffer, size_t size, uint64_t data)
{
	struct ublksrv_ctrl_cmd header = {
		.dev_id = DEVICE,
		.queue_id = -1,
		.addr = (uintptr_t)buffer,
		.len = size,
		.data = { data },
	};

	if (!controller.fd)
		open_channel(&controller, "/dev/ublk-control");
	if (to_errno(command(&controller, op, &header, sizeof(header))) < 0)
		err(1, "ublk's control command %#x", _IOC_NR(op));
}

static void create(void)
{
	struct ublksrv_ctrl_dev_info info = {
		.dev_id = DEVICE,
		.nr_hw_queues = 1,
		.queue_depth = 1,
		.max_io_buf_bytes = REQUEST_BYTES,
	};
	struct ublk_params parameters = {
		.len = sizeof(parameters),
		.types = UBLK_PARAM_TYPE_BASIC,
		.basic = {
			.logical_bs_shift = SECTOR_SHIFT,
			.physical_bs_shift = SECTOR_SHIFT,
			.io_min_shift = SECTOR_SHIFT,
			.io_opt_shift = SECTOR_SHIFT,
			.max_sectors = REQUEST_BYTES >> SECTOR_SHIFT,
			.dev_sectors = DISK_BYTES >> SECTOR_SHIFT,
		},
	};

	manage(CONTROL(ADD_DEV), &info, sizeof(info), 0);
	manage(CONTROL(SET_PARAMS), &parameters, sizeof(parameters), 0);
}

/* Answers requests until the disk is stopped. */
static void serve(void)
{
	void *disk = map_private(DISK_BYTES), *buffer = map_private(REQUEST_BYTES);
	struct ublksrv_io_cmd reply = { .addr = (uintptr_t)buffer };
	const struct ublksrv_io_desc *request;
	unsigned int op = IO(FETCH_REQ);
	struct channel channel = {};

	open_channel(&channel, SERVER_PATH);
	request = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, channel.fd, UBLKSRV_CMD_BUF_OFFSET);
	expect(request != MAP_FAILED);
	/* The server outlives this program, whose caller may be waiting for its output to end. */
	must(close_range(STDIN_FILENO, STDERR_FILENO, 0));
	while (command(&channel, op, &reply, sizeof(reply)) == UBLK_IO_RES_OK) {
		void *sectors = disk + (request->start_sector << SECTOR_SHIFT);

		reply.result = request->nr_sectors << SECTOR_SHIFT;
		if (ublksrv_get_op(request) == UBLK_IO_OP_READ)
			memcpy(buffer, sectors, reply.result);
		else if (ublksrv_get_op(request) == UBLK_IO_OP_WRITE)
			memcpy(sectors, buffer, reply.result);
		op = IO(COMMIT_AND_FETCH_REQ);
	}
}

void ublk_control(void)
{
	struct ublk_params parameters = { .len = sizeof(parameters) };
	struct ublksrv_ctrl_dev_info info = {};
	cpu_set_t cpus = {};

	create();
	controller.sqe_flags = 0;
	manage(GET(DEV_INFO), &info, sizeof(info), 0);
	manage(GET(PARAMS), &parameters, sizeof(parameters), 0);
	manage(GET(QUEUE_AFFINITY), &cpus, sizeof(cpus), 0);
	manage(CONTROL(DEL_DEV), NULL, 0, 0);
	expect(info.dev_id == DEVICE);
	expect(parameters.basic.dev_sectors == DISK_BYTES >> SECTOR_SHIFT);
	expect(CPU_COUNT(&cpus) > 0);
}

void ublk_add(void)
{
	pid_t server;

	create();
	server = must(fork());
	if (!server) {
		must(setsid());
		serve();
		exit(0);
	}
	manage(CONTROL(START_DEV), NULL, 0, server);
	must(access(DISK_PATH, F_OK));
}

void ublk_io(void)
{
	if (access(DISK_PATH, F_OK))
		errx(1, "there is no %s; run ublk-add first", DISK_PATH);
	exercise_disk(DISK_PATH);
}

void ublk_delete(void)
{
	manage(CONTROL(STOP_DEV), NULL, 0, 0);
	manage(CONTROL(DEL_DEV), NULL, 0, 0);
	expect(access(DISK_PATH, F_OK));
}
