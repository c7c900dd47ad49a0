// SPDX-License-Identifier: GPL-2.0

//! The numbers and names of system calls, which `syscall_tables.mk` takes from the kernel's build.

type Table = &'static [(usize, &'static str)];

static AARCH64: Table = include!("unistd_64_generated.rs");
static ARM: Table = include!("unistd_32_generated.rs");

/// The tables of AArch64 and 32-bit Arm.
pub(super) fn tables() -> [Table; 2] {
    [AARCH64, ARM]
}
