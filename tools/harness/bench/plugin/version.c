// SPDX-License-Identifier: GPL-2.0
/*
 * QEMU 8 and older load only plugins that declare version 1, and later ones want at least
 * version 2. QEMU reads the declaration after the constructors have run.
 */
#include <dlfcn.h>

#include "qemu.h"

int qemu_plugin_version;

static __attribute__((constructor)) void choose_version(void)
{
	/* This function came with version 2. */
	qemu_plugin_version = dlsym(RTLD_DEFAULT, "qemu_plugin_num_vcpus") ? 2 : 1;
}
