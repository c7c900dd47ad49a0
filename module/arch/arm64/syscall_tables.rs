// SPDX-License-Identifier: GPL-2.0

//! The numbers and names of system calls, which `syscall_tables.mk` takes from the kernel's build.

use crate::settings::syscalls::Names;

/// The tables of AArch64 and 32-bit Arm.
pub(crate) static SYSCALL_NAMES: Names = Names([
    include!("unistd_64_generated.rs"),
    include!("unistd_32_generated.rs"),
]);
