// SPDX-License-Identifier: GPL-2.0

//! The system calls of AArch64 and 32-bit Arm.

type Table = Vec<(usize, &'static str)>;

pub fn tables() -> [Table; 2] {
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
}
