// SPDX-License-Identifier: GPL-2.0

//! Payload that one copy gathers from many places, as one record.

use core::mem::size_of;
use core::ops::Range as Span;
use core::slice;

use super::addr::UserAddr;
use super::cache::Cache;
use super::dest::Dest;
use super::host::{Memory, RegionKind};
use super::log::{Part, Record};
use super::quick::{Missed, Recorded};
use super::range::Hold;
use super::store::Use;

/// The log takes no more parts once it has this many, since each may yet need a range.
const MOST_PARTS: usize = 1024;

/// A span that has more ranges than this in it is not worth looking through.
const MOST_RANGES: usize = 8;

impl Record {
    /// The parts of a gathered record, and none for any other.
    pub(super) fn parts(&self) -> &[Part] {
        match self.kind.part_count {
            0 => &[],
            // SAFETY: By the invariant of a record, whose parts change only through it.
            count => unsafe { slice::from_raw_parts(self.parts, count as usize) },
        }
    }

    /// Gives up the last `left` bytes of the parts.
    #[cold]
    pub(super) fn shorten_parts(&mut self, mut left: usize) {
        while let Some(&Part { start, end }) = self.parts().last() {
            let len = start.distance_to(end);
            let last = self.kind.part_count.wrapping_sub(1);
            if left < len {
                let end = start.plus(len.wrapping_sub(left));
                // SAFETY: By the invariant this is one of the record's parts, and it is borrowed.
                return unsafe { self.parts.add(last as usize).write(Part { start, end }) };
            }
            (self.kind.part_count, left) = (last, left.wrapping_sub(len));
        }
    }
}

impl<M: Memory> Cache<M> {
    /// # Safety
    ///
    /// As for [`Session::payload`](super::Session::payload).
    #[inline]
    pub(super) unsafe fn gather(
        &mut self,
        spans: impl Iterator<Item = (UserAddr, usize)>,
        dest: &Dest<'_>,
        pin_limit: usize,
    ) -> Result<Recorded, Missed> {
        let pin = self.pins.can_hold::<M>(dest, pin_limit);
        let (hull, count, len) = match pin {
            Some(_) => self.list_parts::<true>(spans, dest.room()),
            None => self.list_parts::<false>(spans, dest.room()),
        };
        (self.store.data).note_touched(size_of::<Part>().wrapping_mul(count));
        if len == 0 || self.log.is_closed() || self.has_most_parts() {
            return Err(Missed::Declined);
        }
        let parts = self.store.data.cursor().cast::<Part>();
        // SAFETY: That many have just been written at the cursor, and a part needs no alignment.
        let listed = unsafe { slice::from_raw_parts(parts, count) };
        if !self.log.claim(&hull) {
            let mut is_clear = |span| self.is_clear(span, pin.is_none());
            if !is_clear(hull.clone()) && !listed.iter().all(|it| is_clear(it.start..it.end)) {
                return Err(Missed::Declined);
            }
            self.log.cover(&hull);
        }

        let follows_on = |last: &&mut Record| {
            let is_list = last.kind.hold == Hold::Extent && !last.kind.owns_pin;
            is_list && last.kind.is_gathered && last.parts().as_ptr_range().end == parts
        };
        let (record, is_new) = match self.log.last_mut().filter(follows_on) {
            Some(last) if pin.is_none() => {
                (last.start, last.end) = (last.start.min(hull.start), last.end.max(hull.end));
                (last, false)
            }
            // SAFETY: The caller fills the destination or shortens, and the parts come next.
            _ => unsafe { self.append_payload(hull, dest, pin, count > 1)? },
        };
        let is_new_extent = is_new && record.kind.hold == Hold::Extent;
        if record.kind.is_gathered {
            if is_new {
                record.parts = parts;
            }
            // INVARIANT: These follow any parts that it has, and the region moves past them.
            record.kind.part_count = record.kind.part_count.wrapping_add(count as u32);
            self.store.data.take(size_of::<Part>().wrapping_mul(count));
        }
        Ok(Recorded { len, is_new_extent })
    }

    /// Writes parts at the data region's cursor, for up to `most` bytes of `spans`. It stops when
    /// the room ends, or before a part that might overlap another if they must be `DISJOINT`.
    /// Returns a span around them all, their number, and the sum of their lengths.
    #[inline]
    fn list_parts<const DISJOINT: bool>(
        &mut self,
        spans: impl Iterator<Item = (UserAddr, usize)>,
        most: usize,
    ) -> (Span<UserAddr>, usize, usize) {
        let room = self.store.data.unused(usize::MAX);
        let (mut hull, mut count, mut left) = (UserAddr::MAX..UserAddr::MIN, 0usize, most);
        for (room, (start, len)) in room.chunks_exact_mut(size_of::<Part>()).zip(spans) {
            let len = len.min(left);
            let Some(end) = start.checked_plus(len) else {
                break;
            };
            if DISJOINT && start < hull.end && hull.start < end {
                break;
            }
            // SAFETY: The chunk has the size of a part, which needs no alignment.
            unsafe { room.as_mut_ptr().cast::<Part>().write(Part { start, end }) };
            hull = hull.start.min(start)..hull.end.max(end);
            (count, left) = (count.wrapping_add(1), left.wrapping_sub(len));
            if left == 0 {
                break;
            }
        }
        (hull, count, most.wrapping_sub(left))
    }

    /// Whether it is plain that nothing of `span` has been fetched, or only `as_extents`.
    fn is_clear(&mut self, span: Span<UserAddr>, as_extents: bool) -> bool {
        let matters = |hold| !as_extents || hold != Hold::Extent;
        if (self.log.records().iter()).any(|it| it.overlaps(&span) && matters(it.kind.hold)) {
            return false;
        } else if !self.log.is_spilled || span.is_empty() {
            return true;
        }
        let mut range = self.ranges.seek(span.start);
        for _ in 0..MOST_RANGES {
            if span.start < range.end() && matters(range.hold()) {
                return false;
            }
            range = range.next();
            if span.end <= range.start {
                return true;
            }
        }
        false
    }

    /// A head buffer is too small for that many, so there is seldom a need to count.
    #[inline]
    fn has_most_parts(&self) -> bool {
        let counts = self.log.records().iter().map(|it| it.parts().len());
        self.store.borrowed() != 0 && counts.fold(0, usize::saturating_add) >= MOST_PARTS
    }

    pub(super) fn grow_for_parts(&mut self) -> bool {
        if self.store.data.room() >= size_of::<Part>()
            || self.has_most_parts()
            || self.log.is_closed()
        {
            return false;
        }
        self.store.allowed = Some(self.rules.greatest_need());
        self.operation()
            .store
            .grow(RegionKind::Data, Use::Copy)
            .is_ok()
    }
}
