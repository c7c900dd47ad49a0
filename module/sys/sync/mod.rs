// SPDX-License-Identifier: GPL-2.0

//! Sharing data between tasks.

pub(crate) mod lock;
pub(crate) mod rcu;
pub(crate) mod zeroed;
