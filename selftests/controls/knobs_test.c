// SPDX-License-Identifier: GPL-2.0
/* Every knob, as a file and as a module parameter. */
#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <sys/stat.h>

#include "lib/controls.h"
#include "lib/harness.h"

#define MAX_VALUES 8

struct value {
	const char *written;
	const char *read;
};

FIXTURE(knob) {};

FIXTURE_VARIANT(knob) {
	const char *name;
	/* NULL where the default is a matter of tuning. */
	const char *initial;
	/* The first is also tried as a module parameter, and is not the default. */
	struct value good[MAX_VALUES];
	const char *bad[MAX_VALUES];
};

FIXTURE_VARIANT_ADD(knob, mode) {
	"mode", "off detect [enforce]",
	{ { "Detect", "off [detect] enforce" }, { "OFF", "[off] detect enforce" },
	  { "enforce", "off detect [enforce]" } },
	{ "on", "", "1", "enforc", "enforced", "off detect", "[off]" },
};

FIXTURE_VARIANT_ADD(knob, report) {
	"report", "[off] changed all",
	{ { "CHANGED", "off [changed] all" }, { "off", "[off] changed all" } },
	{ "on", "", "al", "2" },
};

FIXTURE_VARIANT_ADD(knob, profile) {
	"profile", "[off] on",
	{ { "On", "off [on]" }, { "off", "[off] on" } },
	{ "maybe", "", "o", "once" },
};

FIXTURE_VARIANT_ADD(knob, exempt_cgroups) {
	"exempt_cgroups", "",
	{ { "0::/a/,/sys/fs/cgroup/b//c", "/a,/b/c" }, { "/A /A", "/A" }, { "\n", "" } },
	{ "/", "a.service", "/a/../b", "/a/*", "/a\033" },
};

FIXTURE_VARIANT_ADD(knob, tracers) {
	"tracers", "[off] on",
	{ { "ON", "off [on]" }, { "off", "[off] on" } },
	{ "maybe", "", "2" },
};

FIXTURE_VARIANT_ADD(knob, zero_copy) {
	"zero_copy", "1",
	{ { "0", "0" }, { "1", "1" } },
	{ "2", "", "-1", "10", "0x" },
};

FIXTURE_VARIANT_ADD(knob, tree_threshold) {
	"tree_threshold", NULL,
	{ { "4096", "4096" }, { "0", "0" }, { "17", "17" } },
	{ "4097", "", "-1", "1.5", "1 2", "4294967297", "18446744073709551617" },
};

FIXTURE_VARIANT_ADD(knob, buffer_size) {
	"buffer_size", "4096",
	{ { "64K", "65536" }, { "1024", "1024" }, { "8k", "8192" } },
	{ "3000", "", "0", "512", "128K", "K", "4KK" },
};

FIXTURE_VARIANT_ADD(knob, pin_threshold) {
	"pin_threshold", "256",
	{ { "1G", "1073741824" }, { "1", "1" }, { "2m", "2097152" } },
	{ "0", "", "1073741825", "-4096", "4Q", "1.5K" },
};

FIXTURE_VARIANT_ADD(knob, pin_limit) {
	"pin_limit", NULL,
	{ { "1g", "1073741824" }, { "0", "0" } },
	/* The last is 2^64 + 1G. */
	{ "2G", "", "-1", "M", "17179869185G" },
};

FIXTURE_VARIANT_ADD(knob, max_bytes) {
	"max_bytes", "67108864",
	{ { "4G", "4294967296" }, { "256K", "262144" }, { "300000", "300000" } },
	{ "262143", "", "0", "4294967297", "64M!" },
};

FIXTURE_VARIANT_ADD(knob, exempt_syscalls) {
	"exempt_syscalls", "",
#ifdef __x86_64__
	{ { "x32:514,39,I386:20", "39,i386:20,x32:514" }, { "1023 24,\t24\r\n7", "7,24,1023" },
	  { "", "" } },
	{ "39,1024", "-1", "wrte", "arm:1", "i386:", "x32:1073741825", "7,8,9x" },
#else
	{ { "ARMHF:20,arm64:39", "39,arm:20" }, { "1023 24,\t24\r\n7", "7,24,1023" }, { "", "" } },
	{ "39,1024", "-1", "wrte", "i386:1", "arm:", "open", "7,8,9x" },
#endif
};

FIXTURE_VARIANT_ADD(knob, suppress) {
	"suppress", "",
	{ { "a/b,C.cold/d_2", "a/b,C.cold/d_2" }, { "e/f\r\ng/h", "e/f,g/h" }, { "", "" } },
	{ "a/b,c", "a/", "/b", "a/b/c", "a/\033[2J" },
};

/* last/lock_test has the other value. */
FIXTURE_VARIANT_ADD(knob, lock) {
	"lock", "0",
	{ { "0", "0" } },
	{ "2", "", "-1", "11" },
};

FIXTURE_SETUP(knob)
{
	ASSERT_EQ(0, ff_unload());
}

FF_UNLOADING_TEARDOWN(knob);

#define for_each_good(value) \
	for (const struct value *value = variant->good; value->written; value++)

TEST_F(knob, file)
{
	char padded[64];

	ASSERT_EQ(0, ff_load(NULL));
	if (variant->initial)
		EXPECT_STREQ(variant->initial, ff_get(variant->name));

	for_each_good(value) {
		EXPECT_EQ(0, ff_set(variant->name, value->written));
		EXPECT_STREQ(value->read, ff_get(variant->name));
	}
	for_each_good(value) {
		snprintf(padded, sizeof(padded), " \t%s \r\n", value->written);
		EXPECT_EQ(0, ff_set(variant->name, padded));
		EXPECT_STREQ(value->read, ff_get(variant->name));
	}

	ASSERT_EQ(0, ff_set(variant->name, variant->good->written));
	for (const char *const *bad = variant->bad; *bad; bad++) {
		EXPECT_EQ(-EINVAL, ff_set(variant->name, *bad))
			TH_LOG("wrote \"%s\"", *bad);
		EXPECT_STREQ(variant->good->read, ff_get(variant->name));
	}
}

TEST_F(knob, parameter)
{
	char text[128];

	snprintf(text, sizeof(text), "%s=%s", variant->name, variant->bad[0]);
	EXPECT_EQ(-EINVAL, ff_load(text));
	ASSERT_FALSE(ff_loaded());

	snprintf(text, sizeof(text), "%s=%s", variant->name, variant->good->written);
	ASSERT_EQ(0, ff_load(text));
	EXPECT_STREQ(variant->good->read, ff_get(variant->name));

	/* A second file would be a way around the lock. */
	snprintf(text, sizeof(text), "/sys/module/firstfetch/parameters/%s", variant->name);
	EXPECT_EQ(-1, access(text, F_OK));
}

FF_FIXTURE(module);

TEST_F(module, a_failed_load_does_not_lock)
{
	ASSERT_EQ(0, ff_unload());
	EXPECT_EQ(-EINVAL, ff_load("lock=1 mode=bogus"));
	EXPECT_EQ(-EINVAL, ff_load("mode"));
	ASSERT_EQ(0, ff_load(NULL));
	EXPECT_STREQ("0", ff_get("lock"));
}

TEST_F(module, version_and_counters_are_read_only)
{
	EXPECT_TRUE(ff_matches(ff_get("version"), "^[0-9]+\\.[0-9]+\\.[0-9]+$"));
	EXPECT_EQ(-EACCES, ff_set("version", "2"));
	EXPECT_EQ(-EACCES, ff_set("stats/changed", "0"));
}

static void expect_powerless(struct __test_metadata *_metadata)
{
	glob_t files;

	ASSERT_EQ(0, glob(FF_SYSFS "/*", 0, NULL, &files));
	ASSERT_LT(10, files.gl_pathc);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		EXPECT_EQ(-1, open(files.gl_pathv[i], O_WRONLY));
		EXPECT_EQ(-1, chmod(files.gl_pathv[i], 0666));
	}
	globfree(&files);

	EXPECT_EQ(-EPERM, ff_unload());
	EXPECT_EQ(-1, open(FF_DEBUGFS "/pairs", O_RDONLY));
	EXPECT_EQ(-1, open(FF_DEBUGFS "/profile", O_RDONLY));
	EXPECT_STREQ("off detect [enforce]", ff_get("mode"));
}

TEST_F(module, only_root_changes_anything)
{
	ff_mount_debug();
	ff_become_nobody();
	expect_powerless(_metadata);

	/* Every capability, but in a namespace of its own. */
	ASSERT_EQ(0, unshare(CLONE_NEWUSER));
	expect_powerless(_metadata);
}

/* Whatever the mode of the debugfs mount, since the tables hold kernel addresses. */
TEST_F(module, the_tables_are_for_root)
{
	static const char *const paths[] = { FF_DEBUGFS "/pairs", FF_DEBUGFS "/profile" };
	struct stat st;

	ff_mount_debug();
	for (int i = 0; i < ARRAY_SIZE(paths); i++) {
		ASSERT_EQ(0, stat(paths[i], &st));
		EXPECT_EQ(0400, st.st_mode & 07777);
		EXPECT_EQ(0, st.st_uid);
	}
}

TEST_HARNESS_MAIN
