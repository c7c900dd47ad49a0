// SPDX-License-Identifier: GPL-2.0
/* A SCSI disk in memory, served through TCMU's ring and attached to this host by tcm_loop. */
#include <endian.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <pthread.h>
#include <scsi/scsi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The kernel's header has a struct iovec of its own. */
#define iovec tcmu_iovec
#include <linux/target_core_user.h>

#include "traffic.h"

#define BACKSTORE "/sys/kernel/config/target/core/user_0/traffic"
#define TARGET "/sys/kernel/config/target/loopback/naa.5001405000000001"
#define PORTAL TARGET "/tpgt_1"

#define SECTOR 512
#define STATUS_CHECK_CONDITION 2
/* One megabyte of commands and one of data, as add_backstore asks. */
#define RING_BYTES (2 << 20)

static const char add_backstore[] =
	"[ -d /sys/kernel/config/target ] || mount -t configfs none /sys/kernel/config\n"
	"mkdir -p " BACKSTORE "\n"
	"cd " BACKSTORE "\n"
	"printf dev_size=1048576,cmd_ring_size_mb=1,max_data_area_mb=1 >control\n"
	"printf nl_reply_supported=-1 >control\n"
	"echo 1 >enable";

static const char attach[] =
	"mkdir -p " PORTAL "/lun/lun_0\n"
	"echo naa.5001405000000002 >" PORTAL "/nexus\n"
	"ln -s " BACKSTORE " " PORTAL "/lun/lun_0/disk";

static const char detach[] =
	"rm -f " PORTAL "/lun/lun_0/disk\n"
	"rmdir " PORTAL "/lun/lun_0 " PORTAL " " TARGET;

static const char remove_backstore[] = "rmdir " BACKSTORE " $(dirname " BACKSTORE ")";

static uint8_t disk[DISK_BYTES];
static struct tcmu_mailbox *mailbox;
static int uio;

static void transfer(struct tcmu_cmd_entry *entry, void *data, size_t size, bool is_write)
{
	for (unsigned int i = 0; i < entry->req.iov_cnt; i++) {
		void *shared = (void *)mailbox + (uintptr_t)entry->req.iov[i].iov_base;
		size_t part = entry->req.iov[i].iov_len < size ? entry->req.iov[i].iov_len : size;

		memcpy(is_write ? data : shared, is_write ? shared : data, part);
		data += part;
		size -= part;
	}
}

/* Returns false for a command that this disk does not know. */
static bool execute(struct tcmu_cmd_entry *entry)
{
	/* A disk of SCSI-2, of which the kernel asks little. */
	static char identity[36] = "\0\0\2\2\37\0\0\0        traffic";
	uint32_t capacity[] = { htobe32(DISK_BYTES / SECTOR - 1), htobe32(SECTOR) };
	const uint8_t *cdb = (void *)mailbox + entry->req.cdb_off;
	size_t start, size;

	switch (cdb[0]) {
	case TEST_UNIT_READY:
		return true;
	case INQUIRY:
		transfer(entry, identity, sizeof(identity), false);
		return !cdb[1];
	case READ_CAPACITY:
		transfer(entry, capacity, sizeof(capacity), false);
		return true;
	case READ_10:
	case WRITE_10:
		start = (size_t)(cdb[2] << 24 | cdb[3] << 16 | cdb[4] << 8 | cdb[5]) * SECTOR;
		size = (cdb[7] << 8 | cdb[8]) * SECTOR;
		expect(start + size <= DISK_BYTES);
		transfer(entry, disk + start, size, cdb[0] == WRITE_10);
		return true;
	default:
		return false;
	}
}

static void answer(struct tcmu_cmd_entry *entry)
{
	/* Fixed-format sense data: an illegal request, with an invalid operation code. */
	static const char unknown[TCMU_SENSE_BUFFERSIZE] = {
		[0] = 0x70, [2] = ILLEGAL_REQUEST, [7] = 10, [12] = 0x20
	};

	if (execute(entry)) {
		entry->rsp.scsi_status = GOOD;
	} else {
		entry->rsp.scsi_status = STATUS_CHECK_CONDITION;
		memcpy(entry->rsp.sense_buffer, unknown, sizeof(unknown));
	}
}

static void *serve(void *unused)
{
	uint32_t tail = mailbox->cmd_tail, events;

	while (read(uio, &events, sizeof(events)) > 0) {
		while (tail != load_acquire(&mailbox->cmd_head)) {
			struct tcmu_cmd_entry *entry = (void *)mailbox + mailbox->cmdr_off + tail;

			if (tcmu_hdr_get_op(entry->hdr.len_op) == TCMU_OP_CMD)
				answer(entry);
			tail = (tail + tcmu_hdr_get_len(entry->hdr.len_op)) % mailbox->cmdr_size;
			store_release(&mailbox->cmd_tail, tail);
		}
		must(write(uio, &events, sizeof(events)));
	}
	return NULL;
}

/* Waits for the device whose directory in sysfs matches, and returns the path of its node. */
static char *find_node(const char *pattern)
{
	for (int tries = 0; tries < 400; tries++) {
		glob_t found;
		char *path;

		if (!glob(pattern, 0, NULL, &found)) {
			must(asprintf(&path, "/dev/%s", basename(found.gl_pathv[0])));
			if (!access(path, F_OK))
				return path;
		}
		usleep(50000);
	}
	errx(1, "no device matches %s", pattern);
}

static void use_disk(void)
{
	const char *path = find_node("/sys/devices/tcm_loop_0/*/host*/target*/*/block/*");

	/* The node appears a moment before the disk can be opened. */
	while (close(open(path, O_RDONLY)))
		usleep(50000);
	exercise_disk(path);
}

static void serve_and_use(void)
{
	pthread_t server;
	bool worked;

	uio = must(open(find_node("/sys/devices/tcm_user/uio/uio*"), O_RDWR));
	mailbox = map_shared(uio, RING_BYTES, 0);
	expect(!pthread_create(&server, NULL, serve, NULL));
	worked = shell(attach) && succeeds_in_child(use_disk, TIMEOUT_SECONDS / 2);
	if (!shell(detach) || !worked)
		exit(1);
}

void tcmu(void)
{
	bool worked = shell(add_backstore) && succeeds_in_child(serve_and_use, TIMEOUT_SECONDS);

	if (!shell(remove_backstore) || !worked)
		exit(1);
}
