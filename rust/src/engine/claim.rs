// SPDX-License-Identifier: GPL-2.0

//! Shortcuts for a fetch that overlaps nothing and needs no new memory.
//!
//! A claim records a range before it is read, so that the read can be its
//! caller's last step. The caller reads each byte once, stores it in the slot
//! it was given, and [retracts](Cache::retract) what it did not read. Where a
//! claim is declined, [`Cache::fetch`] does the work. Claims have no origin,
//! raise no [`Event`](super::Event), and leave trees to `fetch`.

use super::addr::UserAddr;
use super::cache::Cache;
use super::host::{Memory, Origin, Purpose};
use super::index::RANGE_SIZE;
use super::range::{Hold, NewRange, RangeRef};

/// How claimed payload is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Staged {
    /// By a pin on its destination.
    Pinned,
    /// As a new extent.
    NewExtent,
    /// As more of an extent.
    LongerExtent,
}

fn extent_of(addr: UserAddr, len: usize, purpose: Purpose) -> NewRange {
    NewRange::extent(addr, len, purpose, Origin::default())
}

impl Cache {
    /// [Clears](Self::clear) a cache that has nothing to give back.
    ///
    /// # Safety
    ///
    /// It [is not borrowing](Self::is_borrowing).
    #[inline(always)]
    pub unsafe fn rewind(&mut self) {
        self.index.clear();
        // SAFETY: There are only head buffers, and nothing refers to them now.
        unsafe {
            self.data.rewind();
            self.metadata.rewind();
        }
    }

    /// Claims a copy.
    ///
    /// # Safety
    ///
    /// The slot is filled or retracted before the cache is used again.
    #[inline(always)]
    pub unsafe fn claim(
        &mut self,
        addr: UserAddr,
        len: usize,
        purpose: Purpose,
    ) -> Option<*mut u8> {
        if len > self.data.room() {
            return None;
        }
        let after = self.gap_for(addr, len)?;
        self.claim_after(
            after,
            extent_of(addr, len, purpose).held(Hold::Copy, self.data.cursor()),
        )?;
        // SAFETY: The room was checked above.
        Some(unsafe { self.data.take(len) })
    }

    /// The longest range at `addr` that [`claim`](Self::claim) might take.
    #[inline(always)]
    pub fn room_at(&mut self, addr: UserAddr) -> usize {
        let next = self.index.seek(addr).next.get();
        addr.distance_to(next.start).min(self.data.room())
    }

    /// Claims payload that goes straight to its destination, which is `stable`
    /// if it is [`Stable`](super::Staging::Stable).
    ///
    /// # Safety
    ///
    /// `stable` is as [`Cache::fetch`] needs it, and is filled or retracted
    /// before the cache is used again.
    #[inline(always)]
    pub unsafe fn claim_payload(
        &mut self,
        memory: &mut impl Memory,
        addr: UserAddr,
        len: usize,
        stable: Option<*const u8>,
    ) -> Option<Staged> {
        let after = self.gap_for(addr, len)?;
        let extent = extent_of(addr, len, Purpose::Payload);
        match stable.filter(|&dst| self.pins.admit(dst, len, self.limits.pin_limit)) {
            Some(dst) => {
                self.claim_after(after, extent.held(Hold::Pin, dst))?;
                // SAFETY: By the caller's promise.
                unsafe { self.pins.hold(memory, &self.index.finger()) };
                Some(Staged::Pinned)
            }
            None if self.claim_after(after, extent)? == after => Some(Staged::LongerExtent),
            None => Some(Staged::NewExtent),
        }
    }

    /// Where the gap after the last claim ends.
    #[inline(always)]
    pub fn gap_end(&self) -> UserAddr {
        self.index.finger().next.get().start
    }

    /// Moves the end of the last claim to where a stream of payload has got.
    ///
    /// # Safety
    ///
    /// That claim was the last use of the cache, and is an extent. `end` lies
    /// between the start of the claim and [`gap_end`](Self::gap_end).
    #[inline(always)]
    pub unsafe fn stretch(&mut self, end: UserAddr) {
        self.index.finger().end.set(end);
    }

    /// Takes back the last `len` bytes of a claim.
    ///
    /// # Safety
    ///
    /// The claim was the last use of the cache, and had at least `len` bytes.
    #[inline(always)]
    pub unsafe fn retract(&mut self, len: usize) {
        let range = self.index.finger();
        range.end.set(UserAddr(range.end.get().0.wrapping_sub(len)));
        if range.kind.get().hold == Hold::Copy {
            // SAFETY: The claim took these bytes last, and the range has let go of them.
            unsafe { self.data.give_back(len) };
        }
    }

    /// The range before a gap that has all these bytes, in an index that stays a list.
    #[inline(always)]
    fn gap_for(&self, addr: UserAddr, len: usize) -> Option<RangeRef> {
        let end = addr.checked_plus(len).filter(|_| self.index.stays_list())?;
        Some(self.index.walk_to(end)).filter(|after| after.end.get() <= addr)
    }

    /// Returns the range that has `new`. `after` is from [`gap_for`](Self::gap_for).
    #[inline(always)]
    fn claim_after(&mut self, after: RangeRef, new: NewRange) -> Option<RangeRef> {
        if after.continues_into(&new) {
            self.index.extend(after, new.len);
        } else if self.metadata.room() >= RANGE_SIZE {
            // SAFETY: There is room, and `gap_for` has seen that this stays a list.
            unsafe { self.index.link(after, self.metadata.take(RANGE_SIZE), new) };
        } else {
            return None;
        }
        Some(self.index.finger())
    }
}
