// SPDX-License-Identifier: GPL-2.0

//! arm64.

include!("asm_generated.rs");

pub(crate) mod nospec;
pub(crate) mod percpu;
pub(super) mod syscall_tables;
pub(crate) mod uaccess;
