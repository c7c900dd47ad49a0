// SPDX-License-Identifier: GPL-2.0
#include <linux/elf.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/notifier.h>
#include <linux/rculist.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include "modules.h"

#define NOTE_BUILD_ID 3

static ff_leaving_fn watcher;

/* At both of these points the module's symbols can still be looked up. */
static int module_changed(struct notifier_block *block, unsigned long state, void *mod)
{
	if (state == MODULE_STATE_LIVE || state == MODULE_STATE_GOING)
		watcher(mod, state == MODULE_STATE_LIVE);
	return NOTIFY_DONE;
}

static struct notifier_block notifier = { .notifier_call = module_changed };

int ff_modules_watch(ff_leaving_fn leaving)
{
	if (!leaving)
		return unregister_module_notifier(&notifier);
	watcher = leaving;
	return register_module_notifier(&notifier);
}

/*
 * The kernel exports neither __module_address() nor the head of its list of
 * modules. A walk from our own entry passes that head, which is in no struct
 * module. A module's kobject points back at it before any of its code runs.
 */
static bool is_module(const struct module *mod)
{
	struct module *self;

	return !get_kernel_nofault(self, &mod->mkobj.mod) && self == mod;
}

struct ff_holders ff_modules_holding(const unsigned long *addrs, size_t count)
{
	struct ff_holders found = {};
	unsigned long open = 0, at;
	struct module *mod;

	for (at = 0; at < count; at++) {
		if (is_vmalloc_or_module_addr((void *)addrs[at]) &&
		    !within_module(addrs[at], THIS_MODULE))
			open |= BIT(at);
	}
	guard(rcu)();
	list_for_each_entry_rcu(mod, &THIS_MODULE->list, list) {
		if (!open)
			break;
		if (!is_module(mod))
			continue;
		for_each_set_bit(at, &open, count) {
			if (!within_module(addrs[at], mod))
				continue;
			if (test_bit(TAINT_OOT_MODULE, &mod->taints))
				found.outside |= BIT(at);
			else
				found.in_tree |= BIT(at);
			open &= ~BIT(at);
		}
	}
	return found;
}

bool ff_module_holds(const struct module *mod, bool init_only, unsigned long addr)
{
	return init_only ? within_module_init(addr, mod) : within_module(addr, mod);
}

/*
 * struct module has the ID only with CONFIG_STACKTRACE_BUILD_ID, but the note
 * that holds it is always loaded, among the read-only data. KASAN has poisoned
 * the padding between the variables there.
 */
void __no_sanitize_address ff_module_build_id(const struct module *mod, u8 *id)
{
	const struct module_memory *data = &mod->mem[MOD_RODATA];
	const size_t size = sizeof(struct elf_note) + sizeof("GNU") + FF_BUILD_ID_SIZE;

	for (size_t at = 0; at + size <= data->size; at += sizeof(u32)) {
		const struct elf_note *note = data->base + at;
		const char *name = (const char *)(note + 1);

		if (note->n_namesz == sizeof("GNU") && note->n_descsz == FF_BUILD_ID_SIZE &&
		    note->n_type == NOTE_BUILD_ID && !strcmp(name, "GNU")) {
			memcpy(id, name + sizeof("GNU"), FF_BUILD_ID_SIZE);
			return;
		}
	}
}
