// SPDX-License-Identifier: GPL-2.0

//! The numbers and names of system calls. The module takes them from its kernel's build, and
//! selftests/controls/spellings_test.sh checks that the two agree.

use std::sync::LazyLock;

type Table = Vec<(usize, &'static str)>;

static TABLES: LazyLock<[Table; 2]> = LazyLock::new(|| {
    // The crate lists calls that only 32-bit kernels have, and one under its generic name.
    let aarch64 = syscalls::aarch64::Sysno::iter()
        .filter(|call| !call.name().ends_with("time64"))
        .map(|call| match call.name() {
            "fstatat" => (call.id() as usize, "newfstatat"),
            name => (call.id() as usize, name),
        })
        .collect();
    let arm = syscalls::arm::Sysno::iter()
        .map(|call| (call.id() as usize, call.name()))
        .collect();
    [aarch64, arm]
});

/// The tables of AArch64 and 32-bit Arm.
pub fn tables() -> [&'static [(usize, &'static str)]; 2] {
    TABLES.each_ref().map(Vec::as_slice)
}
