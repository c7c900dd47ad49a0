// SPDX-License-Identifier: GPL-2.0

//! The part of a fetch that lies between ranges: choosing how to hold it.

use super::cache::Cache;
use super::cursor::{Cursor, Step, Stop};
use super::digest::Standing;
use super::host::{Event, Host, Memory, Refusal, RegionKind};
use super::index::Node;
use super::range::{Hold, NewRange, Range, RangeRef, OWNS_PIN};
use super::results::SAMPLE_SIZE;
use super::store::Use;

/// What must be remembered of bytes that were not fetched before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keep {
    /// A copy, or else a digest.
    Bytes,
    /// A copy, since a monitor is shown them.
    Shown,
    /// A pin or an extent. If the fetch is not `large`, a digest may be smaller than those.
    Bulk { large: bool },
}

impl<M: Memory> Cache<M> {
    /// Serves and remembers some or all of the next `len` bytes, which follow the range `after`.
    #[inline]
    pub(super) fn record(
        &mut self,
        cursor: &mut Cursor<'_, impl Host>,
        after: RangeRef,
        len: usize,
        keep: Keep,
    ) -> Step {
        let start = cursor.addr;
        let (standing, len) = self.digests.look_up(start, len);
        let step = match (standing, keep) {
            (Standing::Digested(page), _) => {
                let hears_writes = self.rules.hears_writes;
                self.digests
                    .verify(&mut self.store, cursor, (page, len), hears_writes)
            }
            (_, Keep::Shown) => self.record_copy(cursor, after, len, Use::Shown),
            (Standing::Untouched, _) => self.record_range(cursor, after, len, keep),
            (Standing::NearDigested, _) => self.digests.add(&mut self.store, cursor, len),
        };
        match step {
            // There was no memory, and nothing has been delivered.
            Err(Stop::Refused(why)) if !cursor.enforce => {
                cursor.spare(why);
                cursor.pass_through(len)
            }
            _ => step,
        }
    }

    /// Holds bytes as a range while that is cheap. Once an operation has had to turn to digests
    /// it stays with them, or small ranges would take the memory that was granted for digests.
    #[inline]
    fn record_range(
        &mut self,
        cursor: &mut Cursor<'_, impl Host>,
        after: RangeRef,
        len: usize,
        keep: Keep,
    ) -> Step {
        let cheap = !self.digests.in_use();
        if self.rules.monitored && cheap && matches!(keep, Keep::Bulk { .. }) {
            if let Some(step) = self.record_sample(cursor, after, len) {
                return step;
            }
        }
        let step = match keep {
            Keep::Bulk { large: true } => return self.record_bulk(cursor, after, len, Use::Record),
            Keep::Bulk { .. }
                if cheap || after.continues_into(&NewRange::extent(cursor.addr, cursor.reader)) =>
            {
                self.record_bulk(cursor, after, len, Use::Copy)
            }
            _ if cheap => self.record_copy(cursor, after, len, Use::Copy),
            _ => Err(Refusal::OverBudget.into()),
        };
        match step {
            Err(Stop::Refused(_)) => self.digests.add(&mut self.store, cursor, len),
            _ => step,
        }
    }

    /// Copies bulk payload for tracers, if it is among the first and there is memory.
    #[cold]
    fn record_sample(
        &mut self,
        cursor: &mut Cursor<'_, impl Host>,
        after: RangeRef,
        len: usize,
    ) -> Option<Step> {
        let (start, sampled) = (cursor.addr, self.sampled as usize);
        let len = len.min(SAMPLE_SIZE.saturating_sub(sampled));
        let step = (len != 0).then(|| self.record_copy(cursor, after, len, Use::Copy))?;
        self.sampled = match step {
            Err(Stop::Refused(_)) => SAMPLE_SIZE,
            _ => sampled.saturating_add(start.distance_to(cursor.addr)),
        } as u32;
        (!matches!(step, Err(Stop::Refused(_)))).then_some(step)
    }

    /// [Opens](super::index::Index::open) a range, in a new buffer if need be.
    #[inline]
    fn open(
        &mut self,
        host: &mut impl Host,
        after: RangeRef,
        new: NewRange,
        what: Use,
    ) -> Result<RangeRef, Refusal> {
        if after.continues_into(&new) {
            return Ok(after);
        }
        self.store.provide::<Node<Range>>(what)?;
        if self.ranges.is_at_threshold() {
            host.notify(Event::TreeConversion);
        }
        if new.hold == Hold::Extent {
            host.notify(Event::Extent);
        }
        (self.ranges.open(&mut self.store, after, new)).ok_or(Refusal::NoMemory)
    }

    /// Reads into the data region and delivers from there.
    fn record_copy(
        &mut self,
        cursor: &mut Cursor<'_, impl Host>,
        after: RangeRef,
        len: usize,
        what: Use,
    ) -> Step {
        if self.store.data.room() == 0 {
            self.store.grow(RegionKind::Data, what)?;
        }
        let new = NewRange::held(
            cursor.addr,
            cursor.reader,
            Hold::Copy,
            self.store.data.cursor(),
        );
        let range = self.open(cursor.host, after, new, what)?;
        let ready = cursor.stage(self.store.data.unused(cursor.read_ahead(len)));
        let (len, step) = (ready.bytes.len(), cursor.deliver(ready));
        // SAFETY: These bytes were read to the region's cursor, which is where the range's end.
        // The region moves past them, so they stay.
        unsafe {
            range.extend(len);
            self.store.data.take_to(range.bytes_end());
        }
        step
    }

    /// Reads straight to the destination, and keeps its page or only the extent.
    fn record_bulk(
        &mut self,
        cursor: &mut Cursor<'_, impl Host>,
        after: RangeRef,
        len: usize,
        what: Use,
    ) -> Step {
        let (start, dest) = (cursor.addr, cursor.dest.first(len));
        let new = match self.pins.can_hold::<M>(&dest, self.rules.pin_limit) {
            Some(bytes) => NewRange::held(start, cursor.reader, Hold::Pin, bytes),
            None => NewRange::extent(start, cursor.reader),
        };
        let range = self.open(cursor.host, after, new, what)?;
        if new.hold == Hold::Pin {
            match self.pins.hold(&mut self.store.memory, &dest) {
                Some(true) => range.value.set(OWNS_PIN),
                Some(false) => {}
                None => range.value.hold.set(Hold::Extent),
            }
        }
        // A pin can turn into an extent.
        self.has_extents = true;
        let step = cursor.pass_through(len);
        // SAFETY: It is an extent, or these bytes went to a stable destination that is pinned.
        unsafe { range.extend(start.distance_to(cursor.addr)) };
        step
    }
}
