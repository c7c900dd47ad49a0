// SPDX-License-Identifier: GPL-2.0

//! Remembers the user memory that one operation has read, and replays it.
//!
//! [`Session`] is the whole interface. The engine knows no kernel: it gets buffers from a
//! [`Memory`] and user bytes from a [`Host`], and nothing in it can panic.
//!
//! # Where the unsafe code is
//!
//! - `index/` keeps its pointers private, and lends nodes for as long as it is borrowed.
//! - `region` and `store` hand out memory, and `dest` and `buffer` write to it or to the caller's.
//! - `range` and `pins` point to first values, in the store or in pinned pages.
//! - `log`, `quick`, `search`, `gather` and `spill` do the same for the records of the log.
//! - `session` and `cache` own all of those, and alone decide when memory is given back.
//! - `host` declares the unsafe traits that the engine's user implements.
//!
//! Unsafe code is forbidden in every other file, which changes a session only through an `Operation`.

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
mod batch;
mod bounds;
mod buffer;
mod cache;
mod cursor;
mod dest;
mod digest;
mod fetch;
mod gather;
mod host;
mod index;
mod log;
mod pins;
mod quick;
mod range;
mod record;
mod region;
mod replay;
mod scratch;
mod search;
mod serve;
mod session;
#[cfg(any(mapped, not(MODULE)))]
mod shared;
mod show;
mod spill;
mod store;
mod summary;
mod writes;
mod wrote;

pub use addr::{UserAddr, PAGE_SIZE};
pub use cache::{Rules, Want};
pub use dest::Dest;
pub use digest::Key;
pub use fetch::{Fetch, Intent, Outcome, Status, Until};
pub use host::{
    Buffer, Change, DoubleFetch, Event, Host, Memory, Missed, Need, Origin, Page, Purpose, Refusal,
    RegionKind, Source,
};
pub use quick::Recorded;
pub use region::assume;
pub use search::{Repeated, Searched};
pub use session::Session;
pub use show::Shown;
pub use store::{LARGE_BUFFER_SIZE, MIN_HEAD_SIZE};

#[cfg(any(provoke, not(MODULE)))]
pub use host::Reread;
#[cfg(any(mapped, not(MODULE)))]
pub use shared::{Reader, SharedLog};
#[cfg(not(MODULE))]
pub use {store::MIN_BUFFER_SIZE, summary::Summary, writes::SAMPLE_SIZE};
