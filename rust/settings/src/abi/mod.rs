// SPDX-License-Identifier: GPL-2.0

//! The ABIs that a kernel for this processor serves.

#[cfg(target_arch = "aarch64")]
mod arm64;
#[cfg(target_arch = "x86_64")]
mod x86;

#[cfg(target_arch = "aarch64")]
pub use arm64::Abi;
#[cfg(target_arch = "x86_64")]
pub use x86::Abi;
