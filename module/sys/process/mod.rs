// SPDX-License-Identifier: GPL-2.0

//! Who the current task is, and where its code stands.

pub(crate) mod cgroup;
pub(crate) mod current;
pub(crate) mod stack;
