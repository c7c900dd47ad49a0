// SPDX-License-Identifier: GPL-2.0

//! The numbers and names of system calls, which `syscall_tables.mk` takes from the kernel's build.

/// Set in the number of every x32 call.
pub(super) const X32_BIT: u32 = kernel::bindings::__X32_SYSCALL_BIT;

type Table = &'static [(usize, &'static str)];

static X86_64: Table = include!("unistd_64_generated.rs");
static I386: Table = include!("unistd_32_generated.rs");
static X32: Table = include!("unistd_x32_generated.rs");

/// The tables of x86-64, i386 and x32.
pub(super) fn tables() -> [Table; 3] {
    [X86_64, I386, X32]
}
