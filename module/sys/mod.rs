// SPDX-License-Identifier: GPL-2.0

//! The kernel, behind safe wrappers. All FFI is here, and every C type comes from bindgen.

// Linux 7.3 wants its `CStrExt` in place of `CStr::as_ptr().cast()`, and 6.12 has none.
#![cfg_attr(not(linux_6), allow(clippy::disallowed_methods))]

mod account;
mod c;
mod pressure;

pub(crate) mod audit;
pub(crate) mod cgroup;
pub(crate) mod counters;
pub(crate) mod current;
pub(crate) mod debugfs;
pub(crate) mod lock;
pub(crate) mod log;
pub(crate) mod memory;
pub(crate) mod modules;
pub(crate) mod parameters;
pub(crate) mod provider;
#[cfg(provoke)]
pub(crate) mod provoke;
pub(crate) mod ratelimit;
pub(crate) mod rcu;
pub(crate) mod read;
pub(crate) mod sessions;
pub(crate) mod slabs;
pub(crate) mod stack;
pub(crate) mod sysfs;
pub(crate) mod task;
pub(crate) mod text;
pub(crate) mod this_module;
pub(crate) mod tracepoint;
pub(crate) mod user;
pub(crate) mod written;
pub(crate) mod zeroed;
