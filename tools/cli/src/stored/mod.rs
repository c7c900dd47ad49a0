// SPDX-License-Identifier: GPL-2.0

//! The settings stored for the next boot.
//!
//! Three programs read them in turn. modprobe collects the `options firstfetch` lines of its files
//! (`files`, `modprobe`), the kernel's module loader splits those into words (`loader`), and the
//! module parses the last value of each name (`settings`). Each is followed here to the byte,
//! because the mistakes worth finding are those where they read something that was not meant.

pub mod files;
pub mod findings;
pub mod initramfs;
pub mod kernels;
mod loader;
mod modprobe;
pub mod rewrite;
pub mod settings;
mod slips;
