// SPDX-License-Identifier: GPL-2.0

//! All that is particular to a processor: raw reads, masks, per-CPU arithmetic and call names.

/// Joins string literals that follow one another, as C does.
macro_rules! join {
    ($($text:literal)*) => { concat!($($text),*) };
}

#[cfg(CONFIG_ARM64)]
mod arm64;
#[cfg(CONFIG_X86_64)]
mod x86;

#[cfg(CONFIG_ARM64)]
pub(crate) use arm64::{nospec, percpu, syscall_tables::SYSCALL_NAMES, uaccess};
#[cfg(CONFIG_X86_64)]
pub(crate) use x86::{nospec, percpu, syscall_tables::SYSCALL_NAMES, uaccess};
