// SPDX-License-Identifier: GPL-2.0

//! The module's own account of system calls, over tables that need no kernel build.

#[allow(dead_code, reason = "some of it is for the module")]
#[cfg_attr(target_arch = "aarch64", path = "../../../../module/arch/arm64/abi.rs")]
#[cfg_attr(target_arch = "x86_64", path = "../../../../module/arch/x86/abi.rs")]
mod abi;
#[cfg_attr(target_arch = "aarch64", path = "arm64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86.rs")]
mod syscall_tables;
#[allow(dead_code, reason = "some of it is for the module")]
#[path = "../../../../module/arch/syscalls.rs"]
pub mod syscalls;
