// SPDX-License-Identifier: GPL-2.0

//! A fetch that lies among earlier ones: finding the gap that it fits in, or that it repeats
//! bytes which have not changed.
//!
//! Either way it gets what user memory holds now, so this changes no result and needs no rules.

use core::ops::Range as Span;
use core::slice;

use super::addr::UserAddr;
use super::bounds;
use super::cache::Cache;
use super::dest::Dest;
use super::host::{Memory, Purpose, Source};
use super::quick::span_of;
use super::range::Hold;

/// What has become of a [search](super::Session::search).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Searched {
    /// The fetch overlaps nothing, and is worth appending again.
    Free,
    /// The fetch has been served. It found bytes that were fetched before, and unchanged.
    Repeated {
        /// As [`Outcome::doubled`](super::Outcome::doubled).
        doubled: bool,
    },
    /// It is for [`Session::fetch`](super::Session::fetch).
    Declined,
}

enum Place {
    Free,
    /// It overlaps a record, and no range.
    Logged,
    /// It starts within the range that the index found last.
    Indexed,
    Unknown,
}

/// Compares runs of bytes of one length, without a call.
#[inline(always)]
fn equal(a: &[u8], b: &[u8]) -> bool {
    /// Whether both end in the same `N` bytes, if they have that many.
    fn end_alike<const N: usize>(a: &[u8], b: &[u8]) -> Option<bool> {
        Some(a.last_chunk::<N>()? == b.last_chunk::<N>()?)
    }
    if let Some(mut alike) = end_alike::<8>(a, b) {
        let (mut a, mut b) = (a, b);
        while let (Some(x), Some(y)) = (a.split_first_chunk::<8>(), b.split_first_chunk::<8>()) {
            alike &= x.0 == y.0;
            (a, b) = (x.1, y.1);
        }
        alike
    } else if let Some(alike) = end_alike::<4>(a, b) {
        alike && a.first_chunk::<4>() == b.first_chunk::<4>()
    } else {
        a.iter().eq(b)
    }
}

/// Whether `fresh`, which was read at `addr`, agrees with `held`, which was read at `start`.
#[inline(always)]
fn agree<M: Memory>((addr, fresh): (UserAddr, &[u8]), (start, held): (UserAddr, &[u8])) -> bool {
    let from = addr.max(start);
    let len = from.distance_to(addr.plus(fresh.len()).min(start.plus(held.len())));
    let fresh = bounds::part::<M>(fresh, addr.distance_to(from), len);
    let held = bounds::part::<M>(held, start.distance_to(from), len);
    fresh.zip(held).is_some_and(|(a, b)| equal(a, b))
}

impl<M: Memory> Cache<M> {
    #[inline(always)]
    fn locate(&mut self, span: &Span<UserAddr>) -> Place {
        if self.log.is_closed() || span.is_empty() {
            return Place::Unknown;
        }
        let mut gap = UserAddr::MIN..UserAddr::MAX;
        if self.log.is_spilled {
            let range = self.ranges.seek(span.start);
            gap = range.end()..range.next().start;
            if span.start < gap.start {
                return Place::Indexed;
            } else if gap.end < span.end {
                return Place::Unknown;
            }
        }
        match self.log.find_gap(span, gap) {
            true => Place::Free,
            false => Place::Logged,
        }
    }

    pub(super) fn find_gap(&mut self, addr: UserAddr, len: usize) -> bool {
        span_of(addr, len).is_ok_and(|span| matches!(self.locate(&span), Place::Free))
    }

    #[inline(always)]
    pub(super) fn search(
        &mut self,
        source: &mut impl Source,
        dest: Dest<'_>,
        purpose: Purpose,
    ) -> Searched {
        let Ok(span) = span_of(source.addr(), dest.room()) else {
            return Searched::Declined;
        };
        let is_indexed = match self.locate(&span) {
            Place::Free => return Searched::Free,
            Place::Unknown => return Searched::Declined,
            Place::Logged => false,
            Place::Indexed => true,
        };
        match self.repeat(source, dest, purpose, is_indexed) {
            Some(doubled) => Searched::Repeated { doubled },
            None => Searched::Declined,
        }
    }

    /// Reads into unused room, and delivers from there if all agrees with the range found last,
    /// or else with the log. Returns whether that was a double fetch.
    #[inline(always)]
    fn repeat(
        &mut self,
        source: &mut impl Source,
        dest: Dest<'_>,
        purpose: Purpose,
        is_indexed: bool,
    ) -> Option<bool> {
        let (addr, len) = (source.addr(), dest.room());
        let span = addr..addr.plus(len);
        self.store.data.note_touched(len);
        let room = self.store.data.unused(len);
        if room.len() < len || !source.read(room) {
            return None;
        }
        // SAFETY: The source has filled the room. Nothing writes there until the next fetch.
        let fresh = unsafe { slice::from_raw_parts(self.store.data.cursor(), len) };
        let doubled = match is_indexed.then(|| self.ranges.last_found()) {
            Some(range) => {
                let held = range.first_value().filter(|_| span.end <= range.end())?;
                agree::<M>((addr, fresh), (range.start, held))
                    .then(|| purpose.doubles(range.reader().purpose))?
            }
            None => self.repeat_logged(&span, fresh, purpose)?,
        };
        (dest.start().is_none() || source.deliver(fresh, dest)).then_some(doubled)
    }

    /// Compares `fresh`, which is at the data region's cursor, with the records that `span`
    /// overlaps. Unless one of them has it all, it becomes a record too.
    #[inline(always)]
    fn repeat_logged(
        &mut self,
        span: &Span<UserAddr>,
        fresh: &[u8],
        purpose: Purpose,
    ) -> Option<bool> {
        let mut doubled = false;
        for record in self.log.records().iter().rev() {
            if !record.overlaps(span) {
                continue;
            } else if record.kind.hold != Hold::Copy {
                return None;
            }
            // SAFETY: By the invariant of a record. A copy is never gathered.
            let held = unsafe { slice::from_raw_parts(record.bytes, record.len()) };
            if !agree::<M>((span.start, fresh), (record.start, held)) {
                return None;
            }
            doubled |= purpose.doubles(record.kind.purpose);
            if record.start <= span.start && span.end <= record.end {
                return Some(doubled);
            }
        }
        self.log.cover(span);
        // SAFETY: `fresh` is at the cursor, and is the first value of all that it shares.
        unsafe { self.keep_copy(span.clone(), purpose) }.ok()?;
        Some(doubled)
    }
}
