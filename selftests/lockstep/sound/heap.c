// SPDX-License-Identifier: GPL-2.0
/* The preloaded allocator. */
#include <dlfcn.h>
#include <malloc.h>

#include "sound.h"

CASE(heap)
{
	size_t usable;
	char *block = NULL;

	for (size_t size = 1, old = 0; size < 1 << 19; old = size, size += 1 + size / 7) {
		block = realloc(block, size);
		check(block && (!old || (block[0] == 'x' && block[old - 1] == 'x')));
		memset(block + old, 'x', size - old);
	}
	block = realloc(block, 3);
	usable = malloc_usable_size(block);
	check(usable >= 3 && !memcmp(block, "xxx", 3));
	show(&usable, sizeof(usable));
	free(block);
	block = malloc(100000);
	usable = (uintptr_t)block % getpagesize();
	show(&usable, sizeof(usable));
	for (size_t alignment = 8; alignment <= 1 << 16; alignment *= 2) {
		free(block);
		check(!posix_memalign((void **)&block, alignment, 100));
		check(!((uintptr_t)block % alignment));
	}
	for (int i = 0; i < 3000; i++) {
		free(block);
		block = calloc(100, 1);
		check(!block[0] && !block[99]);
	}
	check(!calloc(SIZE_MAX / 3, usable + 1) && errno == ENOMEM);
}

/* The plug-in binds to glibc's allocator, and all else to the preloaded one. */
CASE(two_allocators)
{
	void *plugin = dlopen("./plugin.so", RTLD_NOW | RTLD_DEEPBIND);
	char *(*resize)(void *block, size_t size) = dlsym(plugin, "resize");

	check(plugin && resize);
	for (size_t size = 8; size < 1 << 19; size *= 3) {
		char *block = memset(malloc(size), 'x', size);

		block = memset(resize(block, 2 * size) + size, 'y', size) - size;
		block = realloc(block, 4 * size);
		check(block[size - 1] == 'x' && block[2 * size - 1] == 'y');
		resize(block, 0);
		/* This may be where ours was, with what we left there. */
		block = realloc(memset(resize(NULL, 4 * size + 4), 'z', 4 * size + 4), 9 * size);
		check(block[4 * size + 3] == 'z');
		free(block);
		free(resize(NULL, size));
	}
}
