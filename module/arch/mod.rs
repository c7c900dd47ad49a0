// SPDX-License-Identifier: GPL-2.0

//! All that is particular to a processor: raw reads, masks, per-CPU arithmetic and call numbers.

#[cfg(CONFIG_ARM64)]
mod arm64;
pub(crate) mod syscalls;
#[cfg(CONFIG_X86_64)]
mod x86;

#[cfg(CONFIG_ARM64)]
pub(crate) use arm64::{abi, nospec, percpu};
#[cfg(CONFIG_X86_64)]
pub(crate) use x86::{abi, nospec, percpu};
