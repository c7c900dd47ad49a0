// SPDX-License-Identifier: GPL-2.0

//! The numbers and names of system calls. The module takes them from its kernel's build, and
//! selftests/controls/spellings_test.sh checks that the two agree.

#[cfg(target_arch = "aarch64")]
mod arm64;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::sync::LazyLock;

use firstfetch_settings::syscalls::Names;

#[cfg(target_arch = "aarch64")]
use arm64::tables;
#[cfg(target_arch = "x86_64")]
use x86::tables;

pub static SYSCALL_NAMES: LazyLock<Names> = LazyLock::new(|| Names(tables().map(|it| &*it.leak())));
