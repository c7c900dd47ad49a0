// SPDX-License-Identifier: GPL-2.0

//! What the engine needs from its surroundings, and what it tells them.

use core::ptr::NonNull;

use super::addr::UserAddr;

/// Which of a cache's two regions a buffer is for.
///
/// They never share a buffer, so user bytes never lie beside the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegionKind {
    /// The index.
    Metadata,
    /// Copies of user memory.
    Data,
}

/// Why bytes are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Purpose {
    /// The kernel may interpret them.
    Argument,
    /// The kernel only moves them.
    Payload,
    /// A monitor will judge them, so they are held as a copy or not read.
    Monitor,
}

/// The host's name for the code that made a fetch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin(pub u32);

/// How bytes that were read again compare with their first value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// They are the same.
    Unchanged,
    /// At least one differs.
    Changed,
    /// Only their extent was held.
    Unknown,
}

/// The overlap of a fetch with one range that was fetched before.
#[derive(Clone, Copy, Debug)]
pub struct DoubleFetch {
    /// Where the overlap starts.
    pub addr: UserAddr,
    /// Its length.
    pub len: usize,
    /// Who fetched it first.
    pub first: Origin,
    /// Why it was fetched first.
    pub first_purpose: Purpose,
    /// What has happened to the bytes since.
    pub change: Change,
}

/// Something that a host may want to count or report.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    /// Bytes were fetched again, other than as payload both times.
    DoubleFetch(DoubleFetch),
    /// A range was added with only its extent.
    Extent,
    /// The list became a tree.
    TreeConversion,
}

/// Where a cache gets buffers and pins.
///
/// # Safety
///
/// `alloc` returns `size` bytes, aligned for a pointer, that nothing else uses
/// until they are freed. A page stays allocated from `pin` to `unpin`.
pub unsafe trait Memory {
    /// Supplies a buffer, or says that none can be had.
    fn alloc(&mut self, region: RegionKind, size: usize) -> Option<NonNull<u8>>;

    /// Takes a buffer back.
    ///
    /// # Safety
    ///
    /// `buffer` came from `alloc` with these arguments, and is no longer used.
    unsafe fn free(&mut self, region: RegionKind, buffer: NonNull<u8>, size: usize);

    /// Takes a reference on the page around `byte`.
    ///
    /// # Safety
    ///
    /// `byte` is in the destination of a [`Stable`](super::Staging::Stable) fetch in progress.
    unsafe fn pin(&mut self, byte: *const u8);

    /// Drops a reference on the page around `byte`.
    ///
    /// # Safety
    ///
    /// Each call pairs with one `pin` of `byte`.
    unsafe fn unpin(&mut self, byte: *const u8);
}

/// The surroundings of one fetch.
///
/// # Safety
///
/// `read` returns at most `len`, and has initialised that many bytes.
pub unsafe trait Host: Memory {
    /// Copies user memory as it is now, and returns how many bytes it could.
    ///
    /// # Safety
    ///
    /// `dst` is valid for writes of `len` bytes.
    unsafe fn read(&mut self, dst: *mut u8, src: UserAddr, len: usize) -> usize;

    /// Hears of `event`.
    fn notify(&mut self, event: Event);
}
