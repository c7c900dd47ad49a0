// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

/* Rust's module! has no one spelling of this for every kernel. */
MODULE_AUTHOR("The firstfetch authors");
