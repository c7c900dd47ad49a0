/* SPDX-License-Identifier: GPL-2.0 */
/* What slices.rs defines. */
#ifndef READERS_SLICES_H
#define READERS_SLICES_H

#include <linux/types.h>

bool readers_in_rust(const char __user *from);

#endif /* READERS_SLICES_H */
