// SPDX-License-Identifier: GPL-2.0

//! The pages that an operation has pinned, and replays payload from.

use super::dest::Dest;
use super::host::Memory;
use super::index::Index;
use super::range::{Hold, Range, OWNS_PIN};

fn page_of<M: Memory>(byte: *const u8) -> usize {
    byte as usize & M::PAGE_SIZE.wrapping_neg()
}

/// The tally of pinned pages. The references themselves belong to ranges.
///
/// # Invariants
///
/// `bytes` counts a page for each range with [`OWNS_PIN`]. One of those holds the page `newest`.
#[derive(Default)]
pub(super) struct Pins {
    bytes: usize,
    newest: Option<usize>,
}

impl Pins {
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Where `dest` starts, if it is stable and pinning it would stay within `limit`.
    #[inline(always)]
    pub(super) fn can_hold<M: Memory>(&self, dest: &Dest<'_>, limit: usize) -> Option<*mut u8> {
        let start = dest.stable_start()?.as_ptr();
        let page = page_of::<M>(start);
        let allowed = self.bytes.wrapping_add(M::PAGE_SIZE) <= limit || self.newest == Some(page);
        (allowed && page == page_of::<M>(start.wrapping_add(dest.room().saturating_sub(1))))
            .then_some(start)
    }

    /// Keeps the page of `dest` for `range`, which is still empty, or makes an extent of that.
    #[inline(always)]
    pub(super) fn hold<M: Memory>(&mut self, memory: &mut M, dest: &Dest<'_>, range: &Range) {
        let page = Some(page_of::<M>(range.bytes));
        if self.newest == page {
            return;
        }
        if !memory.pin(dest) {
            return range.hold.set(Hold::Extent);
        }
        range.set(OWNS_PIN);
        self.newest = page;
        self.bytes = self.bytes.wrapping_add(M::PAGE_SIZE);
    }

    /// Keeps only the extent of every range in the page around `byte`.
    pub(super) fn distrust<M: Memory>(ranges: &Index<Range>, byte: *const u8) {
        for range in ranges.iter() {
            if range.hold() == Hold::Pin && page_of::<M>(range.value.bytes) == page_of::<M>(byte) {
                range.value.hold.set(Hold::Extent);
            }
        }
    }

    /// Drops every reference, and clears `ranges`, since they relied on them.
    ///
    /// # Safety
    ///
    /// The pins came from `memory`.
    pub(super) unsafe fn release(&mut self, memory: &mut impl Memory, ranges: &mut Index<Range>) {
        if self.bytes != 0 {
            for range in ranges.iter().filter(|range| range.value.has(OWNS_PIN)) {
                // SAFETY: `hold` pinned this page for this range, which is about to go.
                unsafe { memory.unpin(range.value.bytes) };
            }
            *self = Self::default();
        }
        ranges.clear();
    }
}
