// SPDX-License-Identifier: GPL-2.0
/* Where the kernel wipes its own copy of a key, the module keeps none either. */
#include <fcntl.h>
#include <linux/dm-ioctl.h>
#include <linux/fscrypt.h>
#include <linux/if_alg.h>
#include <linux/keyctl.h>
#include <linux/loop.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "lib/harness.h"
#include "lib/watch.h"

#define KEY_SIZE	64
/* The most that a key of type "user" holds. */
#define USER_KEY_MAX	32767
#define DISK_SIZE	(2 << 20)

FIXTURE(secrets) {
	struct watch watch;
};

FIXTURE_SETUP(secrets)
{
	/* With the least max_bytes, the longest key reaches the digests. */
	watch_start(&self->watch, "max_bytes=256K");
}

FF_UNLOADING_TEARDOWN(secrets);

#define EXPECT_WIPED() EXPECT_EQ(0, watch_search(&self->watch).found)

/* The control: the search finds what nothing has marked as secret. */
TEST_F(secrets, ordinary_fetch_stays)
{
	ffx_add(&self->watch.fx, FFX_COPY, self->watch.secret, KEY_SIZE);
	ASSERT_EQ(0, ffx_run(&self->watch.fx));
	EXPECT_LT(0, watch_search(&self->watch).found);
}

TEST_F(secrets, marked_by_a_module)
{
	/* The fixture writes over the first byte, where the search takes its needle from. */
	char *marked = self->watch.secret + FF_PAGE;

	ASSERT_EQ(0, ioctl(self->watch.fx.fd, FFX_IOC_MARK(FFX_MARK_SECRET), marked));
	EXPECT_WIPED();
}

static long add_key(const void *payload, size_t len)
{
	return syscall(SYS_add_key, "user", "firstfetch", payload, len, KEY_SPEC_PROCESS_KEYRING);
}

TEST_F(secrets, keyring)
{
	char *secret = self->watch.secret;
	long key = add_key(secret, KEY_SIZE);

	ASSERT_LT(0, key);
	EXPECT_WIPED();
	ASSERT_EQ(0, syscall(SYS_keyctl, KEYCTL_UPDATE, key, secret, 4096));
	EXPECT_WIPED();
	ASSERT_EQ(key, add_key(secret, USER_KEY_MAX));
	EXPECT_WIPED();

	/* Calls that fail: after the whole fetch, and in the middle of it. */
	ASSERT_EQ(-1, add_key(secret, WATCH_SIZE - 1));
	ASSERT_EQ(EINVAL, errno);
	EXPECT_WIPED();
	ASSERT_EQ(0, mprotect(secret + FF_PAGE, FF_PAGE, PROT_NONE));
	ASSERT_EQ(-1, add_key(secret + FF_PAGE - KEY_SIZE, 2 * KEY_SIZE));
	ASSERT_EQ(EFAULT, errno);
	EXPECT_WIPED();
}

TEST_F(secrets, detect_mode)
{
	ASSERT_EQ(0, ff_set("mode", "detect"));
	ASSERT_LT(0, add_key(self->watch.secret, KEY_SIZE));
	EXPECT_WIPED();
}

TEST_F(secrets, af_alg)
{
	struct sockaddr_alg algorithm = { AF_ALG, "hash", .salg_name = "hmac(sha256)" };
	int fd = socket(AF_ALG, SOCK_SEQPACKET, 0);

	ASSERT_EQ(0, bind(fd, (struct sockaddr *)&algorithm, sizeof(algorithm)));
	ASSERT_EQ(0, setsockopt(fd, SOL_ALG, ALG_SET_KEY, self->watch.secret, KEY_SIZE));
	EXPECT_WIPED();
}

/* Returns the path of an empty block device, which goes once nothing uses it. */
static const char *scratch_disk(void)
{
	struct loop_config config = {
		.fd = memfd_create("disk", 0),
		.info.lo_flags = LO_FLAGS_AUTOCLEAR,
	};
	int control = open("/dev/loop-control", O_RDWR), disk;
	static char path[32];

	snprintf(path, sizeof(path), "/dev/loop%d", ioctl(control, LOOP_CTL_GET_FREE));
	disk = open(path, O_RDWR);
	/* A reader keeps the device in being. A writer could keep it from being mounted. */
	if (ftruncate(config.fd, DISK_SIZE) || ioctl(disk, LOOP_CONFIGURE, &config) ||
	    open(path, O_RDONLY) < 0 || close(disk))
		ff_die("cannot set up %s", path);
	return path;
}

/* Sends @command about one device, with a table of one crypt target if @params is set. */
static int dm_command(unsigned long command, const char *params)
{
	struct {
		struct dm_ioctl header;
		struct dm_target_spec target;
		char params[256];
	} request = {
		.header = {
			.version = { DM_VERSION_MAJOR },
			.data_size = sizeof(request),
			.data_start = sizeof(request.header),
			.target_count = !!params,
			/* As cryptsetup does: the kernel then wipes its copy. */
			.flags = DM_SECURE_DATA_FLAG,
			.name = "firstfetch",
		},
		.target = { .length = DISK_SIZE / 512, .target_type = "crypt" },
	};
	int control = open("/dev/mapper/control", O_RDWR), err;

	snprintf(request.params, sizeof(request.params), "%s", params ?: "");
	err = ioctl(control, command, &request) ? -errno : 0;
	close(control);
	return err;
}

TEST_F(secrets, dm_crypt)
{
	char params[256];

	snprintf(params, sizeof(params), "aes-cbc-plain64 %.*s 0 %s 0",
		 KEY_SIZE, self->watch.secret, scratch_disk());
	ASSERT_EQ(0, dm_command(DM_DEV_CREATE, NULL));
	EXPECT_EQ(0, dm_command(DM_TABLE_LOAD, params));
	EXPECT_WIPED();
	EXPECT_EQ(0, dm_command(DM_DEV_REMOVE, NULL));
}

TEST_F(secrets, fscrypt)
{
	struct fscrypt_add_key_arg *arg = ff_map(FF_PAGE);
	const char *disk = scratch_disk();
	char command[128];
	int root;

	snprintf(command, sizeof(command), "mkfs.ext4 -q -O encrypt,^has_journal %s", disk);
	ASSERT_EQ(0, system(command));
	ASSERT_EQ(0, unshare(CLONE_NEWNS));
	ASSERT_EQ(0, mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	ASSERT_EQ(0, mount(disk, "/tmp", "ext4", 0, NULL));
	root = open("/tmp", O_RDONLY);

	arg->key_spec.type = FSCRYPT_KEY_SPEC_TYPE_DESCRIPTOR;
	arg->raw_size = KEY_SIZE;
	memcpy(arg->raw, self->watch.secret, KEY_SIZE);
	ASSERT_EQ(0, ioctl(root, FS_IOC_ADD_ENCRYPTION_KEY, arg));
	EXPECT_WIPED();
}

TEST_HARNESS_MAIN
