// SPDX-License-Identifier: GPL-2.0

//! Payload that one copy gathers from many places, as one record.

use core::ops::Range as Span;

use super::addr::UserAddr;
use super::cache::Cache;
use super::host::{Memory, Missed};
use super::log::{Kind, Mode, Part, Record, PART_SIZE};
use super::quick::Recorded;
use super::range::Hold;

/// The log takes no more parts once it has this many, since each may yet need a range.
const MOST_PARTS: usize = 1024;

impl<M: Memory> Cache<M> {
    /// Whether the log can take more parts as it is.
    #[inline]
    pub(super) fn takes_parts(&self) -> bool {
        // A head buffer is too small for the most, so there is seldom a need to count.
        let count = || (self.log.records()).fold(0, |sum, it| it.part_count().wrapping_add(sum));
        !self.log.is_full() && (self.store.borrowed() == 0 || count() < MOST_PARTS)
    }

    #[inline]
    pub(super) fn gather(
        &mut self,
        spans: impl Iterator<Item = (UserAddr, usize)>,
        most: usize,
    ) -> Result<Recorded, Missed> {
        if self.log.is(Mode::Closed) {
            return Err(Missed::Declined);
        } else if self.store.data.room() < PART_SIZE || !self.takes_parts() {
            return Err(Missed::Crowded);
        }
        self.log.turn(Mode::Gathering);
        let first = self.store.data.cursor().cast::<Part>();
        let (room, mut count, mut left) = (self.store.data.room() / PART_SIZE, 0, most);
        for (start, len) in spans {
            let len = len.min(left);
            let Some(end) = start.checked_plus(len) else {
                break;
            };
            if !self.log.has_gap_for(&(start..end)) && !self.find_gap_for(start..end) {
                break;
            }
            // SAFETY: The region has room for a part here, and a part needs no alignment.
            unsafe { first.add(count).write(Part { start, end }) };
            (count, left) = (count.wrapping_add(1), left.wrapping_sub(len));
            if left == 0 || count == room {
                break;
            }
        }
        // SAFETY: These are the parts that have just been written at the cursor.
        unsafe { self.store.data.skip(count.wrapping_mul(PART_SIZE)) };
        if left == most {
            return Err(Missed::Declined);
        }

        // INVARIANT: The parts are in the data region, after any that the last record has.
        let len = most.wrapping_sub(left);
        let follows = |it: &Record| {
            it.kind == Kind::Parts && it.bytes.cast::<Part>().wrapping_add(it.part_count()) == first
        };
        let last = self.log.last().filter(follows);
        match last {
            Some(last) => self.log.set_last(last.start.plus(count)..UserAddr::MIN),
            None => (self.log)
                .push(Record {
                    start: UserAddr(count),
                    end: UserAddr::MIN,
                    bytes: first.cast(),
                    kind: Kind::Parts,
                })
                .ok_or(Missed::Declined)?,
        }
        let is_new_extent = last.is_none();
        Ok(Recorded { len, is_new_extent })
    }

    /// Whether the first value of no byte of `span` is held. If so, the log has a gap for it.
    #[inline(never)]
    fn find_gap_for(&mut self, span: Span<UserAddr>) -> bool {
        let mut gap = UserAddr::MIN..UserAddr::MAX;
        if span.is_empty() {
            return true;
        } else if self.log.is_spilled {
            let range = self.ranges.seek(span.start);
            let is_extent = range.hold() == Hold::Extent;
            gap = if is_extent { range.start } else { range.end() }..range.next().start;
        }
        let gap = self.log.narrow(span.start, gap, Kind::has_bytes).ok();
        let gap = gap.filter(|gap| gap.start <= span.start && span.end <= gap.end);
        gap.map(|gap| self.log.add_gap(gap)).is_some()
    }

    /// Gives up the last `left` bytes of the parts that the last record has.
    pub(super) fn shorten_parts(&mut self, mut left: usize) {
        // SAFETY: The record is in the log. Its last part is copied before anything changes.
        let last_part = |record: Record| Some((record, *unsafe { record.parts() }.last()?));
        while let Some((record, Part { start, end })) = self.log.last().and_then(last_part) {
            let (len, others) = (start.distance_to(end), record.part_count().wrapping_sub(1));
            if left < len {
                let end = start.plus(len.wrapping_sub(left));
                // SAFETY: This is the record's last part, to which nothing else refers.
                return unsafe {
                    record
                        .bytes
                        .cast::<Part>()
                        .add(others)
                        .write(Part { start, end })
                };
            }
            self.log.set_last(UserAddr(others)..UserAddr::MIN);
            left = left.wrapping_sub(len);
        }
    }
}
