// SPDX-License-Identifier: GPL-2.0

//! The pages that an operation has pinned, and replays payload from.

use core::ptr::NonNull;

use super::dest::Dest;
use super::host::{Memory, Page, Refusal};
use super::region::Owned;
use super::store::{Store, Use};

/// A pipe has this many pages, unless it has been enlarged.
const BATCH: usize = 16;

/// The start of the page around `byte`.
pub(super) fn page_of<M: Memory>(byte: *const u8) -> usize {
    byte as usize & M::PAGE_SIZE.wrapping_neg()
}

/// A full batch of references, and the one before it.
struct Batch([Page; BATCH], Option<Owned<Batch>>);

/// The references on pinned pages.
///
/// # Invariants
///
/// It has the first `count` of `latest`, and all of `earlier`. `bytes` counts a page for each, and
/// `newest` is zero or the start of one.
#[repr(C)]
pub(super) struct Pins {
    latest: [Page; BATCH],
    earlier: Option<Owned<Batch>>,
    newest: usize,
    count: usize,
    bytes: usize,
}

impl Pins {
    pub(super) const NONE: Self = Self {
        latest: [Page(NonNull::dangling()); BATCH],
        earlier: None,
        newest: 0,
        count: 0,
        bytes: 0,
    };

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Whether another reference needs [room](Self::make_room).
    pub(super) fn is_full(&self) -> bool {
        self.count >= BATCH
    }

    pub(super) fn make_room(
        &mut self,
        store: &mut Store<impl Memory>,
        what: Use,
    ) -> Result<(), Refusal> {
        if self.is_full() {
            let room = store.make_room(what)?;
            self.earlier = Some(room.write(Batch(self.latest, self.earlier.take())));
            self.count = 0;
        }
        Ok(())
    }

    /// Where `dest` starts, if it is stable and pinning it would stay within `limit`.
    #[inline(always)]
    pub(super) fn can_hold<M: Memory>(&self, dest: &Dest<'_>, limit: usize) -> Option<*mut u8> {
        let start = dest.stable_start()?.as_ptr();
        let page = page_of::<M>(start);
        let allowed = self.bytes.wrapping_add(M::PAGE_SIZE) <= limit || self.newest == page;
        let rest = page.wrapping_add(M::PAGE_SIZE).wrapping_sub(start as usize);
        (allowed && dest.room() <= rest).then_some(start)
    }

    /// Keeps the page of `dest`, and returns whether it could.
    #[inline(always)]
    pub(super) fn hold<M: Memory>(&mut self, memory: &mut M, dest: &Dest<'_>) -> bool {
        let Some(page) = dest
            .stable_start()
            .map(|start| page_of::<M>(start.as_ptr()))
        else {
            return false;
        };
        if self.newest != page {
            let place = self.latest.get_mut(self.count);
            let Some((place, pinned)) = place.and_then(|place| Some((place, memory.pin(dest)?)))
            else {
                return false;
            };
            (*place, self.newest) = (pinned, page);
            self.count = self.count.wrapping_add(1);
            self.bytes = self.bytes.wrapping_add(M::PAGE_SIZE);
        }
        true
    }

    /// Drops every reference.
    ///
    /// # Safety
    ///
    /// The pins came from `memory`, and nothing is replayed from them again.
    #[inline]
    pub(super) unsafe fn release(&mut self, memory: &mut impl Memory) {
        while self.bytes != 0 {
            for &page in self.latest.iter().take(self.count) {
                // SAFETY: By the invariant we have this reference, and it is forgotten below.
                unsafe { memory.unpin(page) };
            }
            match self.earlier.take() {
                Some(mut batch) => {
                    (self.latest, self.earlier, self.count) = (batch.0, batch.1.take(), BATCH)
                }
                None => (self.newest, self.count, self.bytes) = (0, 0, 0),
            }
        }
    }
}
