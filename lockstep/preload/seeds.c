// SPDX-License-Identifier: GPL-2.0
/*
 * Random numbers that are the same in all variants. The monitor shares what the
 * kernel gives, but these programs and libraries mix in an address, or rdrand.
 */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/random.h>

#include "preload.h"

/* bash seeds $RANDOM with the address of seedrand(), XORed with the time. */
#pragma weak seedrand
#define SEEDRAND_BYTES	96

/* Another release may not. The code takes an address by its distance from the next instruction. */
static bool takes_own_address(const char *code)
{
	for (int end = sizeof(int); end < SEEDRAND_BYTES; end++) {
		if (!memcmp(code + end - sizeof(int), &(int){ -end }, sizeof(int)))
			return true;
	}
	return false;
}

void cancel_seed(struct timeval *time, const void *caller)
{
	if (seedrand && (uintptr_t)caller - (uintptr_t)seedrand < SEEDRAND_BYTES &&
	    takes_own_address((const char *)seedrand))
		time->tv_usec ^= (uint32_t)(uintptr_t)seedrand;
}

static int fill(unsigned char *bytes, int size)
{
	while (size > 0) {
		int got = getrandom(bytes, size, 0);

		if (got < 0 && errno != EINTR)
			return 0;
		bytes += got > 0 ? got : 0;
		size -= got > 0 ? got : 0;
	}
	return 1;
}

static int ignore_seed(void)
{
	return 1;
}

/*
 * OpenSSL puts its generator's address into the nonce. This RAND_METHOD takes
 * every byte from the kernel instead. Its members are seed, bytes, cleanup, add,
 * pseudorand and status.
 */
static void *const from_kernel[] = { ignore_seed, fill, NULL, ignore_seed, fill, ignore_seed };

static void adjust_openssl(void *library)
{
	int (*set_method)(const void *method) = dlsym(library, "RAND_set_rand_method");

	if (set_method)
		set_method(from_kernel);
}

/*
 * A library that is loaded late has no other moment at which we could step in:
 * OpenSSL starts all its work through pthread_once(), and at the first of those
 * calls it holds no lock.
 */
int pthread_once(pthread_once_t *once, void (*start)(void))
{
	static int (*next)(pthread_once_t *once, void (*start)(void));
	static void *adjusted;
	Dl_info caller;

	if (!next)
		next = dlsym(RTLD_NEXT, "pthread_once");
	if (*once == PTHREAD_ONCE_INIT && dladdr(start, &caller) && caller.dli_fbase != adjusted &&
	    strstr(caller.dli_fname, "/libcrypto.so")) {
		adjusted = caller.dli_fbase;
		adjust_openssl(dlopen(caller.dli_fname, RTLD_LAZY | RTLD_NOLOAD));
	}
	return next(once, start);
}

/* libgcrypt, which GnuPG uses, stirs rdrand and the jitter of rdtsc into the kernel's bytes. */
#pragma weak gcry_control
#define GCRYCTL_DISABLE_HWF	63

static void __attribute__((constructor)) adjust_gcrypt(void)
{
	if (gcry_control)
		gcry_control(GCRYCTL_DISABLE_HWF, "intel-rdrand,intel-rdtsc", NULL);
}
