// SPDX-License-Identifier: GPL-2.0

//! The module's own account of system calls, over tables that need no kernel build.

mod syscall_tables;
#[allow(dead_code, reason = "some of it is for the module")]
#[path = "../../../../module/arch/x86/syscalls.rs"]
pub mod syscalls;
