// SPDX-License-Identifier: GPL-2.0

//! The kernel's hooks: attaching to them, what they are asked, and each task's sessions.

#[cfg(mapped)]
pub(crate) mod mapped;
pub(crate) mod provider;
#[cfg(provoke)]
pub(crate) mod provoke;
pub(crate) mod quick;
pub(crate) mod read;
pub(crate) mod sessions;
pub(crate) mod task;
pub(crate) mod user;
pub(crate) mod written;
