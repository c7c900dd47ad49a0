// SPDX-License-Identifier: GPL-2.0

//! Remembers the user memory that one operation has read, and replays it.
//!
//! A [`Cache`] holds disjoint ranges of user addresses. [`Cache::fetch`]
//! serves any read through it; the `note` and `claim` methods are shortcuts for
//! a read that overlaps nothing. The engine knows no kernel: it gets memory and
//! user bytes from a [`Host`], and nothing in it can panic.

#![deny(
    clippy::arithmetic_side_effects,
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::undocumented_unsafe_blocks,
    clippy::unwrap_used,
    unsafe_op_in_unsafe_fn
)]

mod addr;
mod cache;
mod claim;
mod fetch;
mod host;
mod index;
mod notes;
mod pins;
mod range;
mod record;
mod region;
mod replay;
mod tree;

pub use addr::{UserAddr, PAGE_SIZE};
pub use cache::{Cache, Limits};
pub use claim::Staged;
pub use fetch::{Fetch, Outcome, Staging, Status, Until};
pub use host::{Change, DoubleFetch, Event, Host, Memory, Origin, Purpose, RegionKind};
