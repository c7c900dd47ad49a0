/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Gives each mark of the kernel "marks" a switch, so that one build can do
 * without each in turn. The headers in linux/ stand in front of the kernel's.
 */
#ifndef _FIRSTFETCH_SWITCH_H
#define _FIRSTFETCH_SWITCH_H

#include <linux/dynamic_debug.h>

/* Dynamic debug lists these sites by file and line. Its flag "p" removes the mark. */
#define firstfetch_removed() ({						\
	static struct _ddebug __section("__dyndbg") __ff_site = {	\
		.modname = KBUILD_MODNAME,				\
		.function = __func__,					\
		.filename = __FILE__,					\
		.format = "firstfetch_mark",				\
		.lineno = __LINE__,					\
		.class_id = _DPRINTK_CLASS_DFLT,			\
	};								\
	barrier_data(&__ff_site);					\
	__ff_site.flags & _DPRINTK_FLAGS_PRINT;				\
})

/* A guard without a lock does nothing as it ends. */
#define firstfetch_switched_guard(name)					\
	(firstfetch_removed() ? (class_##name##_t) {} : (class_##name##_constructor)())

#endif /* _FIRSTFETCH_SWITCH_H */
