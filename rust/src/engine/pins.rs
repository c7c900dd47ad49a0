// SPDX-License-Identifier: GPL-2.0

//! The pages that a cache has pinned, and replays payload from.

use super::addr::PAGE_SIZE;
use super::host::Memory;
use super::index::Index;
use super::range::{Hold, Kind, Range};

fn page_of(byte: *const u8) -> usize {
    byte as usize / PAGE_SIZE
}

/// The tally of pinned pages. The references themselves belong to ranges.
///
/// # Invariants
///
/// `bytes` counts a page for each range with `owns_pin`. One of those ranges
/// holds the page `newest`.
#[derive(Default)]
pub(super) struct Pins {
    bytes: usize,
    newest: Option<usize>,
}

impl Pins {
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Whether pinning the `len` bytes at `staged` would stay within `limit`.
    #[inline(always)]
    pub(super) fn admit(&self, staged: *const u8, len: usize, limit: usize) -> bool {
        let page = page_of(staged);
        (self.bytes.wrapping_add(PAGE_SIZE) <= limit || self.newest == Some(page))
            && page == page_of(staged.wrapping_add(len.saturating_sub(1)))
    }

    /// Keeps the page of `range`, unless the range before it does.
    ///
    /// # Safety
    ///
    /// The bytes of `range` are as [`Memory::pin`] needs them.
    #[inline(always)]
    pub(super) unsafe fn hold(&mut self, memory: &mut impl Memory, range: &Range) {
        let page = Some(page_of(range.bytes));
        if self.newest != page {
            // SAFETY: By the caller's promise.
            unsafe { memory.pin(range.bytes) };
            range.owns_pin.set(true);
            self.newest = page;
            self.bytes = self.bytes.wrapping_add(PAGE_SIZE);
        }
    }

    /// Keeps only the extent of every range in the page around `byte`.
    pub(super) fn distrust(&self, index: &Index, byte: *const u8) {
        for range in index.iter() {
            let kind = range.kind.get();
            if kind.hold == Hold::Pin && page_of(range.bytes) == page_of(byte) {
                let hold = Hold::Extent;
                range.kind.set(Kind { hold, ..kind });
            }
        }
    }

    /// Drops every reference.
    ///
    /// # Safety
    ///
    /// The pins came from `memory`, and `index` is cleared next.
    pub(super) unsafe fn release(&mut self, memory: &mut impl Memory, index: &Index) {
        if self.bytes == 0 {
            return;
        }
        for range in index.iter().filter(|range| range.owns_pin.get()) {
            // SAFETY: `hold` pinned this byte, and the range is about to go.
            unsafe { memory.unpin(range.bytes) };
        }
        *self = Self::default();
    }
}
