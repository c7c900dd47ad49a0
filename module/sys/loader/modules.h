/* SPDX-License-Identifier: GPL-2.0 */
/* Other modules' code: where it is, and notice just before it is freed. */
#ifndef FIRSTFETCH_SYS_MODULES_H
#define FIRSTFETCH_SYS_MODULES_H

#include <linux/types.h>

#define FF_BUILD_ID_SIZE 20

struct module;

/* With @init_only, the module stays and only its initialisation goes. May sleep. */
typedef void (*ff_leaving_fn)(const struct module *mod, bool init_only);

/* NULL ends the watch, and waits for the last call. */
int ff_modules_watch(ff_leaving_fn leaving);

/* Bit N stands for address N. */
struct ff_holders {
	u32 outside;	/* in a module that was built outside the kernel's tree */
	u32 in_tree;
};

/* Which of up to 32 addresses are in modules other than this one. Never sleeps. */
struct ff_holders ff_modules_holding(const unsigned long *addrs, size_t count);

bool ff_module_holds(const struct module *mod, bool init_only, unsigned long addr);
/* Leaves the FF_BUILD_ID_SIZE bytes at @id alone if the module has no build ID. */
void ff_module_build_id(const struct module *mod, u8 *id);

#endif /* FIRSTFETCH_SYS_MODULES_H */
