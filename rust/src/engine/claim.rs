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
use super::host::{Origin, Purpose};
use super::index::RANGE_SIZE;
use super::range::{Hold, NewRange, RangeRef};

fn copy_of(addr: UserAddr, len: usize, purpose: Purpose, slot: *const u8) -> NewRange {
    NewRange::extent(addr, len, purpose, Origin::default()).held(Hold::Copy, slot)
}

impl Cache {
    /// The longest range that [`claim_first`](Self::claim_first) takes.
    #[inline(always)]
    pub fn first_room(&self) -> usize {
        self.data.head_len()
    }

    /// Forgets the last operation, and claims the first range of the next.
    ///
    /// # Safety
    ///
    /// The cache [is not borrowing](Self::is_borrowing), and its tree threshold is
    /// not 0. The slot is filled or retracted before the cache is used again.
    #[inline(always)]
    pub unsafe fn claim_first(
        &mut self,
        addr: UserAddr,
        len: usize,
        purpose: Purpose,
    ) -> Option<*mut u8> {
        if len > self.first_room() || addr.checked_plus(len).is_none() {
            return None;
        }
        // SAFETY: There are only head buffers, which have room for a range and
        // for `len` bytes. The restart drops all that referred to them.
        unsafe {
            self.data.rewind();
            self.metadata.rewind();
            let slot = self.data.take(len);
            let range = self.metadata.take(RANGE_SIZE);
            self.index.restart(range, copy_of(addr, len, purpose, slot));
            Some(slot)
        }
    }

    /// Claims a further range.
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
        if !self.index.stays_list() || len > self.data.room() {
            return None;
        }
        let after = self.index.walk_to(addr.checked_plus(len)?);
        if after.end.get() > addr {
            return None;
        }
        let new = copy_of(addr, len, purpose, self.data.cursor());
        self.claim_after(after, new)?;
        // SAFETY: The room was checked above.
        Some(unsafe { self.data.take(len) })
    }

    /// The longest range at `addr` that [`claim`](Self::claim) might take.
    #[inline(always)]
    pub fn room_at(&mut self, addr: UserAddr) -> usize {
        let next = self.index.seek(addr).next.get();
        addr.distance_to(next.start).min(self.data.room())
    }

    /// Claims more of the payload extent that was used last, unless the bytes
    /// could be pinned where they are going, which `stable` then says.
    ///
    /// The caller retracts what it does not read.
    #[inline(always)]
    pub fn claim_payload(&mut self, addr: UserAddr, len: usize, stable: Option<*const u8>) -> bool {
        let last = self.index.finger();
        let new = NewRange::extent(addr, len, Purpose::Payload, Origin::default());
        let fits = last.continues_into(&new)
            && len <= addr.distance_to(last.next.get().start)
            && !stable.is_some_and(|dst| self.pins.admit(dst, len, self.limits.pin_limit));
        if fits {
            self.index.extend(last, len);
        }
        fits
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

    /// The index must [stay a list](super::index::Index::stays_list).
    #[inline(always)]
    fn claim_after(&mut self, after: RangeRef, new: NewRange) -> Option<()> {
        if after.continues_into(&new) {
            self.index.extend(after, new.len);
        } else if self.metadata.room() >= RANGE_SIZE {
            // SAFETY: There is room, and the caller has seen that this stays a list.
            unsafe { self.index.link(after, self.metadata.take(RANGE_SIZE), new) };
        } else {
            return None;
        }
        Some(())
    }
}
