// SPDX-License-Identifier: GPL-2.0

//! The module's system calls, with a few names in place of a kernel's tables.

#[path = "../../../module/arch/x86/abi.rs"]
mod abi;
#[path = "../../../module/arch/syscalls.rs"]
pub mod syscalls;

mod syscall_tables {
    pub const X32_BIT: u32 = 0x4000_0000;

    pub fn tables() -> [&'static [(usize, &'static str)]; 3] {
        [
            &[(0, "read"), (1, "write"), (16, "ioctl"), (156, "_sysctl")],
            &[
                (3, "read"),
                (4, "write"),
                (54, "ioctl"),
                (102, "socketcall"),
            ],
            &[(0, "read"), (1, "write"), (514, "ioctl")],
        ]
    }
}
