/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _FIRSTFETCH_SWITCHED_MARKS_H
#define _FIRSTFETCH_SWITCHED_MARKS_H

#include_next <linux/firstfetch.h>
#include <firstfetch_switch.h>

#define class_firstfetch_fresh_constructor() firstfetch_switched_guard(firstfetch_fresh)

#undef firstfetch_fresh
#define firstfetch_fresh(expr) ({					\
	guard(firstfetch_fresh)();					\
	(expr);								\
})

#undef firstfetch_payload
#define firstfetch_payload(size, copy) ({				\
	firstfetch_set_payload(firstfetch_removed() ? 0 : (size));	\
	__auto_type __ff_copied = (copy);				\
	firstfetch_set_payload(0);					\
	__ff_copied;							\
})

#endif /* _FIRSTFETCH_SWITCHED_MARKS_H */
