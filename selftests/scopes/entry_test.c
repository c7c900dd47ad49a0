// SPDX-License-Identifier: GPL-2.0
/*
 * Every way into a system call opens a scope, and closes it again.
 * Built for 32 bits too, since only such a program has the fast 32-bit path.
 */
#include <sys/auxv.h>
#include <sys/syscall.h>

#include "lib/harness.h"

#define I386_IOCTL	54
#define X32_IOCTL	(__X32_SYSCALL_BIT + 514)

#if defined(__x86_64__) || defined(__i386__)
static long run_int80(int fd)
{
	long ret = I386_IOCTL;

	asm volatile("int $0x80" : "+a"(ret) : "b"(fd), "c"(FFX_IOC_RUN), "d"(0) : "memory");
	return (int)ret;
}
#endif

static inline long run_own(int fd)
{
	return syscall(SYS_ioctl, fd, FFX_IOC_RUN, 0);
}

#ifdef __x86_64__
static long run_x32(int fd)
{
	return syscall(X32_IOCTL, fd, FFX_IOC_RUN, 0);
}

/* Without x32, this and other programs test the remaining ABIs. */
TEST(x32_is_there)
{
	if (!ff_has_x32())
		SKIP(return, "needs CONFIG_X86_X32_ABI");
	EXPECT_EQ(getpid(), syscall(__X32_SYSCALL_BIT | SYS_getpid));
}
#elif defined(__i386__)
static long run_vdso(int fd)
{
	long ret = I386_IOCTL;

	asm volatile("call *%4"
		     : "+a"(ret)
		     : "b"(fd), "c"(FFX_IOC_RUN), "d"(0), "S"(getauxval(AT_SYSINFO))
		     : "memory");
	return ret;
}

/* On a CPU with neither instruction, the vDSO would use int $0x80 as well. */
TEST(vdso_takes_the_fast_path)
{
	const void *code = (const void *)getauxval(AT_SYSINFO);

	ASSERT_NE(NULL, code);
	EXPECT_TRUE(memmem(code, 16, "\x0f\x34", 2) || memmem(code, 16, "\x0f\x05", 2));
}
#endif

static const struct path {
	const char *name;
	long (*run)(int fd);
	bool compat;
} paths[] = {
#ifdef __x86_64__
	{ "int $0x80", run_int80, true },
	{ "64-bit", run_own, false },
	{ "x32", run_x32, true },
#elif defined(__i386__)
	{ "int $0x80", run_int80, true },
	{ "fast 32-bit", run_vdso, true },
#else
	{ "svc", run_own, sizeof(long) == 4 },
#endif
};

/* x32 comes last. */
static size_t path_count(void)
{
#ifdef __x86_64__
	return ARRAY_SIZE(paths) - !ff_has_x32();
#else
	return ARRAY_SIZE(paths);
#endif
}

FF_CONTROLLED_FIXTURE(entry);

TEST_F(entry, replays)
{
	struct ffx *fx = &self->fx;
	struct ffx_step *second;

	ffx_add(fx, FFX_GET, self->buf, 8);
	ffx_fill(fx, self->buf, 'b', 8);
	second = ffx_add(fx, FFX_COPY, self->buf, 8);
	for (size_t i = 0; i < path_count(); i++) {
		memset(self->buf, 'a', 8);
		ASSERT_EQ(0, paths[i].run(fx->fd))
			TH_LOG("%s", paths[i].name);
		EXPECT_TRUE(ffx_saw(fx, second, variant->loaded ? 'a' : 'b'))
			TH_LOG("%s", paths[i].name);
	}
}

TEST_F(entry, no_bytes_cross_calls)
{
	struct ffx *fx = &self->fx;
	struct ffx_step *step = ffx_add(fx, FFX_COPY, self->buf, 8);

	for (size_t i = 0; i < path_count(); i++) {
		for (size_t j = 0; j < path_count(); j++) {
			memset(self->buf, 'a', 8);
			ASSERT_EQ(0, paths[i].run(fx->fd));
			memset(self->buf, 'b', 8);
			ASSERT_EQ(0, paths[j].run(fx->fd));
			EXPECT_TRUE(ffx_saw(fx, step, 'b'))
				TH_LOG("%s after %s", paths[j].name, paths[i].name);
		}
	}
}

#ifndef __aarch64__
/* A 32-bit iovec has a routine of its own. import_iovec() returns the total length. */
TEST_F(entry, compat_iovec_replays)
{
	const uint32_t old[] = { 0, 1, 0, 2 }, new[] = { 0, 10, 0, 20 };
	struct ffx_step *first, *second;
	struct ffx *fx = &self->fx;

	first = ffx_add(fx, FFX_IOVEC, self->buf, 2 * 16);
	ffx_poke(fx, self->buf, new, sizeof(new));
	second = ffx_add(fx, FFX_IOVEC, self->buf, 2 * 16);
	for (size_t i = 0; i < path_count(); i++) {
		if (!paths[i].compat)
			continue;
		memcpy(self->buf, old, sizeof(old));
		ASSERT_EQ(0, paths[i].run(fx->fd));
		EXPECT_EQ(3, first->ret);
		EXPECT_EQ(variant->loaded ? 3 : 30, second->ret)
			TH_LOG("%s", paths[i].name);
	}
}
#endif

TEST_HARNESS_MAIN
