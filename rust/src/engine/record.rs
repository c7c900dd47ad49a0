// SPDX-License-Identifier: GPL-2.0

//! A miss: the part of a fetch that lies between ranges.

use super::cache::Cache;
use super::fetch::{Fetch, Outcome, Staging, Status, Until};
use super::host::{Host, Purpose, RegionKind};
use super::range::{Hold, NewRange, RangeRef};

impl Fetch {
    fn as_extent(self) -> NewRange {
        NewRange::extent(self.addr, self.len, self.purpose, self.origin)
    }
}

impl Cache {
    /// Serves and remembers some or all of `piece`, as well as memory allows.
    ///
    /// # Safety
    ///
    /// `piece` lies in the gap that follows `after`, and is as [`Cache::fetch`] needs it.
    pub(super) unsafe fn record(
        &mut self,
        host: &mut impl Host,
        after: RangeRef,
        piece: Fetch,
    ) -> Outcome {
        let monitor = piece.purpose == Purpose::Monitor;
        // SAFETY: Each of these needs just what the caller promised.
        unsafe {
            let held = match piece.staging {
                Staging::Stable if !monitor => self.record_pin(host, after, piece),
                Staging::Direct if !monitor => None,
                _ => self.record_copy(host, after, piece),
            };
            match held {
                Some(outcome) => outcome,
                None if monitor => Outcome::refused(Status::NoMemory),
                None => match self.record_direct(host, after, piece, piece.as_extent()) {
                    Some(outcome) => outcome,
                    None if piece.enforce => Outcome::refused(Status::NoMemory),
                    None => piece.pass_through(host),
                },
            }
        }
    }

    /// Reads into the data region and delivers from there, since others may be
    /// able to write the destination.
    ///
    /// # Safety
    ///
    /// As for [`record`](Self::record).
    unsafe fn record_copy(
        &mut self,
        host: &mut impl Host,
        after: RangeRef,
        piece: Fetch,
    ) -> Option<Outcome> {
        if self.data.room() == 0 && !self.grow(host, RegionKind::Data) {
            return None;
        }
        let piece = match piece.until {
            Until::End => piece,
            _ => piece.bite(),
        }
        .first(self.data.room());
        let bytes = self.data.cursor();
        let new = piece.as_extent().held(Hold::Copy, bytes);
        if !self.make_room(host, after, &new) {
            return None;
        }
        // SAFETY: The piece fits the room at the cursor. What is delivered has
        // been read there, and is taken so that it stays.
        unsafe {
            let outcome = piece.deliver(bytes, host.read(bytes, piece.addr, piece.len));
            if outcome.len != 0 {
                self.data.take(outcome.len);
                self.add(
                    host,
                    after,
                    NewRange {
                        len: outcome.len,
                        ..new
                    },
                );
            }
            Some(outcome)
        }
    }

    /// Delivers directly, and keeps the page that was delivered to.
    ///
    /// # Safety
    ///
    /// As for [`record`](Self::record), and `piece` is [`Stable`](Staging::Stable).
    unsafe fn record_pin(
        &mut self,
        host: &mut impl Host,
        after: RangeRef,
        piece: Fetch,
    ) -> Option<Outcome> {
        let staged = piece.dst?.as_ptr();
        if !self.pins.admit(staged, piece.len, self.limits.pin_limit) {
            return None;
        }
        let new = piece.as_extent().held(Hold::Pin, staged);
        // SAFETY: The destination is stable, and its page is pinned while it is still in use.
        unsafe {
            let outcome = self.record_direct(host, after, piece, new)?;
            if outcome.len != 0 {
                self.pins.hold(host, &self.index.finger());
            }
            Some(outcome)
        }
    }

    /// Delivers directly, and records as much of `new` as was read.
    ///
    /// # Safety
    ///
    /// As for [`record`](Self::record). `new` is an extent, or a pin on the destination.
    #[inline(always)]
    unsafe fn record_direct(
        &mut self,
        host: &mut impl Host,
        after: RangeRef,
        piece: Fetch,
        new: NewRange,
    ) -> Option<Outcome> {
        if !self.make_room(host, after, &new) {
            return None;
        }
        // SAFETY: By the caller's promise, and there is room.
        unsafe {
            let outcome = piece.pass_through(host);
            if outcome.len != 0 {
                self.add(
                    host,
                    after,
                    NewRange {
                        len: outcome.len,
                        ..new
                    },
                );
            }
            Some(outcome)
        }
    }
}
