// SPDX-License-Identifier: GPL-2.0

//! The pages that an operation has pinned, and replays payload from.

use super::dest::Dest;
use super::host::Memory;
use super::index::Index;
use super::log::Log;
use super::range::{Hold, Range};

fn page_of<M: Memory>(byte: *const u8) -> usize {
    byte as usize & M::PAGE_SIZE.wrapping_neg()
}

/// The count of pinned pages. The references themselves belong to ranges and records.
///
/// # Invariants
///
/// `bytes` counts a page for each range or record that owns a pin. One of those holds the page
/// `newest`.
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

    /// Keeps the page of `dest`, if it can. Returns whether that took a reference, which the caller
    /// gives to a range or a record.
    #[inline(always)]
    pub(super) fn hold<M: Memory>(&mut self, memory: &mut M, dest: &Dest<'_>) -> Option<bool> {
        let page = Some(page_of::<M>(dest.stable_start()?.as_ptr()));
        if self.newest == page {
            return Some(false);
        }
        memory.pin(dest).then(|| {
            self.newest = page;
            self.bytes = self.bytes.wrapping_add(M::PAGE_SIZE);
            true
        })
    }

    /// Keeps only the extent of all that is in the page around `byte`.
    pub(super) fn unstage<M: Memory>(log: &mut Log, ranges: &Index<Range>, byte: *const u8) {
        let is_there = |hold, bytes| hold == Hold::Pin && page_of::<M>(bytes) == page_of::<M>(byte);
        for record in log.records_mut() {
            if is_there(record.kind.hold, record.bytes) {
                record.kind.hold = Hold::Extent;
            }
        }
        if log.is_spilled {
            ranges.iter().for_each(|it| it.drop_bytes_if(is_there));
        }
    }

    /// Drops every reference.
    ///
    /// # Safety
    ///
    /// The pins came from `memory`. Neither the records nor the ranges are used again.
    #[inline]
    pub(super) unsafe fn release(
        &mut self,
        memory: &mut impl Memory,
        log: &Log,
        ranges: &Index<Range>,
    ) {
        if self.bytes == 0 {
            return;
        }
        *self = Self::default();
        for record in log.records().iter().filter(|record| record.kind.owns_pin) {
            // SAFETY: `hold` pinned this page for this record.
            unsafe { memory.unpin(record.bytes) };
        }
        if log.is_spilled {
            for bytes in ranges.iter().filter_map(|range| range.owned_pin()) {
                // SAFETY: `hold` pinned this page for this range, or for the record that it was.
                unsafe { memory.unpin(bytes) };
            }
        }
    }
}
