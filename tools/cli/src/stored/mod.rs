// SPDX-License-Identifier: GPL-2.0

//! The settings stored for the next boot.
//!
//! Three programs read them in turn. modprobe reads its files and the kernel's command line
//! (`files`, `modprobe`, `cmdline`), and decides what to load with which options (`probe`). The
//! kernel's module loader splits those into words (`loader`), and the module parses the last value
//! of each name (`settings`). Each is followed here to the byte, because the mistakes worth finding
//! are those where they read something that was not meant.

mod boot;
mod cmdline;
pub mod files;
pub mod findings;
pub mod initramfs;
pub mod kernels;
mod loader;
mod modprobe;
mod probe;
pub mod rewrite;
pub mod settings;
mod slips;
