// SPDX-License-Identifier: GPL-2.0

//! x86-64.

include!("asm_generated.rs");

pub(crate) mod nospec;
pub(crate) mod percpu;
pub(super) mod syscall_tables;
pub(crate) mod uaccess;
