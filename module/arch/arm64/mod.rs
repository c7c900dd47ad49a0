// SPDX-License-Identifier: GPL-2.0

//! arm64. `uaccess.c` has the reads that `sys/user.h` declares.

pub(crate) mod nospec;
pub(crate) mod percpu;
pub(super) mod syscall_tables;
