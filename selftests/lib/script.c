// SPDX-License-Identifier: GPL-2.0
/* Building and running the fixture's scripts. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib.h"

#define DEFAULT_DATA_SIZE (32 * FF_PAGE)

static const char *const op_names[FFX_NR_OPS] = {
	[FFX_COPY]		= "copy_from_user",
	[FFX_COPY_NOCHECK]	= "__copy_from_user",
	[FFX_COPY_INATOMIC]	= "__copy_from_user_inatomic",
	[FFX_GET]		= "get_user",
	[FFX_GET_NOCHECK]	= "__get_user",
	[FFX_GET_UNSAFE]	= "unsafe_get_user",
	[FFX_STRNCPY]		= "strncpy_from_user",
	[FFX_STRNLEN]		= "strnlen_user",
	[FFX_CHECK_ZEROED]	= "check_zeroed_user",
	[FFX_COPY_STRUCT]	= "copy_struct_from_user",
	[FFX_ITER]		= "copy_from_iter",
	[FFX_CSUM]		= "checksum copy",
	[FFX_NONTEMPORAL]	= "non-temporal copy",
	[FFX_FLUSHCACHE]	= "flushcache copy",
	[FFX_IOVEC]		= "import_iovec",
	[FFX_PAYLOAD]		= "payload copy",
	[FFX_SCATTER]		= "scattered copies",
	[FFX_FAULT_IN]		= "fault_in_readable",
	[FFX_FRESH]		= "fresh copy_from_user",
	[FFX_FRESH_GET]		= "fresh get_user",
	[FFX_NOFAULT]		= "copy_from_user_nofault",
	[FFX_NMI]		= "copy_from_user_nmi",
	[FFX_IRQ]		= "copy in an interrupt",
	[FFX_BPF_STRING]	= "bpf_copy_from_user_str",
	[FFX_BPF_DYNPTR]	= "a dynptr kfunc",
	[FFX_WAIT]		= "pause",
	[FFX_POKE]		= "a change",
	[FFX_OUTPUT]		= "an output",
	[FFX_WRITE_FD]		= "write",
	[FFX_COPY_CRAMPED]	= "raw_copy_from_user",
	[FFX_KERNEL_WORD]	= "kernel word",
	[FFX_SLEEP]		= "sleep",
	[FFX_INTERLEAVE]	= "interleaved copies",
};

const char *ffx_op_name(enum ffx_op op)
{
	return op_names[op];
}

int ffx_open(struct ffx *fx, size_t data_size)
{
	int err = ff_load_fixture();

	if (err)
		return err;
	*fx = (struct ffx){ .data_size = data_size ?: DEFAULT_DATA_SIZE };
	fx->fd = open(FFX_DEVICE, O_RDWR | O_CLOEXEC);
	if (fx->fd < 0)
		return -errno;
	fx->script = mmap(NULL, sizeof(*fx->script) + fx->data_size,
			  PROT_READ | PROT_WRITE, MAP_SHARED, fx->fd, FFX_MMAP_SCRIPT);
	if (fx->script == MAP_FAILED) {
		err = -errno;
		close(fx->fd);
	}
	return err;
}

void ffx_close(struct ffx *fx)
{
	munmap(fx->script, sizeof(*fx->script) + fx->data_size);
	close(fx->fd);
}

void ffx_reset(struct ffx *fx)
{
	fx->script->nr_steps = 0;
	fx->script->done = 0;
	fx->data_used = 0;
}

static struct ffx_step *append(struct ffx *fx, enum ffx_op op, const void *addr,
			       size_t len, size_t room)
{
	struct ffx_script *script = fx->script;
	struct ffx_step *step = &script->steps[script->nr_steps];

	if (script->nr_steps == FFX_MAX_STEPS) {
		errno = ENOSPC;
		ff_die("no room in the script for a %s", op_names[op]);
	}
	*step = (struct ffx_step){
		.op = op,
		.data = fx->data_used,
		.addr = (uintptr_t)addr,
		.len = len,
	};
	script->nr_steps++;
	ffx_reserve(fx, room);
	return step;
}

struct ffx_step *ffx_add(struct ffx *fx, enum ffx_op op, const void *addr, size_t len)
{
	bool delivers = op != FFX_STRNLEN && op != FFX_CHECK_ZEROED &&
			op != FFX_FAULT_IN && op != FFX_WRITE_FD;
	struct ffx_step *step = append(fx, op, addr, len, delivers ? len : 0);

	if (op == FFX_COPY_STRUCT)
		step->arg = len;
	return step;
}

struct ffx_step *ffx_scatter(struct ffx *fx, const void *addr, size_t len,
			     size_t count, ssize_t stride)
{
	struct ffx_step *step = append(fx, FFX_SCATTER, addr, len, len * count);

	step->arg = count;
	step->stride = stride;
	return step;
}

struct ffx_step *ffx_interleave(struct ffx *fx, const void *addr, size_t len,
				size_t count, ssize_t stride)
{
	struct ffx_step *step = append(fx, FFX_INTERLEAVE, addr, len, FFX_LANES * len * count);

	step->arg = count;
	step->stride = stride;
	return step;
}

struct ffx_step *ffx_poke(struct ffx *fx, void *addr, const void *bytes, size_t len)
{
	struct ffx_step *step = ffx_add(fx, FFX_POKE, addr, len);

	memcpy(ffx_data(fx, step), bytes, len);
	return step;
}

struct ffx_step *ffx_own_output(struct ffx *fx, void *addr, int byte, enum ffx_writer writer)
{
	struct ffx_step *step = ffx_add(fx, FFX_OUTPUT, addr, 8);

	memset(ffx_data(fx, step), byte, step->len);
	step->arg = writer;
	return step;
}

struct ffx_step *ffx_fill(struct ffx *fx, void *addr, int byte, size_t len)
{
	struct ffx_step *step = ffx_add(fx, FFX_POKE, addr, len);

	memset(ffx_data(fx, step), byte, len);
	return step;
}

struct ffx_step *ffx_write_fd(struct ffx *fx, int fd, const void *addr, size_t len)
{
	struct ffx_step *step = ffx_add(fx, FFX_WRITE_FD, addr, len);

	step->arg = fd;
	return step;
}

void ffx_reserve(struct ffx *fx, size_t len)
{
	if (fx->data_used + len > fx->data_size) {
		errno = ENOSPC;
		ff_die("no room in the script for %zu more bytes", len);
	}
	fx->data_used += (len + 7) & ~7UL;
}

struct ffx_step *ffx_ballast(struct ffx *fx, size_t len)
{
	/* All of it is the zero page. */
	static const char *zeros;

	if (!zeros)
		zeros = mmap(NULL, FFX_MAX_BALLAST, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (zeros == MAP_FAILED || len > FFX_MAX_BALLAST)
		ff_die("cannot map %zu bytes of ballast", len);
	return ffx_add(fx, FFX_CHECK_ZEROED, zeros, len);
}

struct ffx_step *ffx_sleep(struct ffx *fx, unsigned int usecs)
{
	struct ffx_step *step = ffx_add(fx, FFX_SLEEP, NULL, 0);

	step->arg = usecs;
	return step;
}

struct ffx_step *ffx_pause(struct ffx *fx)
{
	return ffx_add(fx, FFX_WAIT, NULL, 0);
}

uint8_t *ffx_data(const struct ffx *fx, const struct ffx_step *step)
{
	return fx->script->data + step->data;
}

bool ffx_saw(const struct ffx *fx, const struct ffx_step *step, int byte)
{
	size_t len = step->op == FFX_SCATTER ? step->len * step->arg : step->len;

	return step->got == len && ff_all(ffx_data(fx, step), byte, len);
}

static int command(struct ffx *fx, unsigned long cmd)
{
	return ioctl(fx->fd, cmd, 0) ? -errno : 0;
}

int ffx_run(struct ffx *fx)
{
	return command(fx, FFX_IOC_RUN);
}

int ffx_await(struct ffx *fx)
{
	return command(fx, FFX_IOC_AWAIT);
}

int ffx_go(struct ffx *fx)
{
	return command(fx, FFX_IOC_GO);
}

static void *run_thread(void *arg)
{
	struct ffx *fx = arg;

	fx->result = ffx_run(fx);
	return NULL;
}

void ffx_start(struct ffx *fx)
{
	fx->thread = ff_spawn(run_thread, fx);
}

int ffx_finish(struct ffx *fx)
{
	pthread_join(fx->thread, NULL);
	return fx->result;
}

size_t ffx_least(const struct ffx_step *step, size_t room)
{
	if (room >= step->len)
		return step->len;
#ifdef __aarch64__
	/* The copy loads ahead of its stores. It always gets the first byte. */
	return room > 128 ? room - 128 : !!room;
#else
	/* Those that bypass the cache give up on the word in which the fault lies. */
	if (step->op == FFX_NONTEMPORAL || step->op == FFX_FLUSHCACHE)
		return room > 7 ? room - 7 : 0;
	return room;
#endif
}

bool ffx_is_partial(enum ffx_op op)
{
	return op <= FFX_COPY_INATOMIC || op == FFX_ITER || op == FFX_NONTEMPORAL ||
	       op == FFX_FLUSHCACHE || op == FFX_PAYLOAD || op == FFX_FRESH || op == FFX_IRQ;
}
