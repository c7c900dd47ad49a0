// SPDX-License-Identifier: GPL-2.0

//! Buffers, page references, and how much memory there is.

pub(crate) mod account;
pub(crate) mod memcg;
pub(crate) mod memory;
pub(crate) mod slabs;
