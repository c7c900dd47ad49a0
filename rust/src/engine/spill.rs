// SPDX-License-Identifier: GPL-2.0

//! Moving the log's records into the index, which all but the quick step works on.

use core::ops::Range as Span;

use super::addr::UserAddr;
use super::cache::Cache;
use super::cursor::Reader;
use super::host::{Event, Host, Memory, Origin, Refusal};
use super::index::Node;
use super::log::Record;
use super::range::{Hold, NewRange, Range, RangeRef, OWNS_PIN};
use super::store::Use;

impl<M: Memory> Cache<M> {
    /// Sees to it that the index has all that the operation has fetched, and the log nothing.
    ///
    /// It only fills gaps. So after a failure the records stay, and it can be tried again.
    #[inline]
    pub(super) fn spill(&mut self, host: &mut impl Host) -> Result<(), Refusal> {
        self.take_up();
        match self.log.records() {
            [] => Ok(()),
            _ => self.spill_records(host),
        }
    }

    #[inline(never)]
    fn spill_records(&mut self, host: &mut impl Host) -> Result<(), Refusal> {
        let mut at = 0;
        while let Some(&record) = self.log.records().get(at) {
            let mut bytes = record.bytes;
            if !record.kind.is_gathered {
                self.spill_span(host, (at, &record), record.start..record.end, bytes)?;
            }
            for part in record.parts() {
                self.spill_span(host, (at, &record), part.start..part.end, bytes)?;
                bytes = bytes.wrapping_add(part.start.distance_to(part.end));
            }
            // If it had no bytes, it still has a reference to hand over.
            if record.kind.owns_pin && self.owns_pin(at) {
                let after = self.ranges.seek(UserAddr::MIN);
                let start = after.end();
                let new =
                    NewRange::held(start, self.reader_of(&record), Hold::Extent, record.bytes);
                self.open_for(host, at, after, new)?;
            }
            self.has_extents |= record.kind.hold != Hold::Copy;
            at = at.wrapping_add(1);
        }
        self.log.clear();
        Ok(())
    }

    fn owns_pin(&self, at: usize) -> bool {
        (self.log.records().get(at)).is_some_and(|record| record.kind.owns_pin)
    }

    /// The quick step takes no origin.
    fn reader_of(&self, record: &Record) -> Reader {
        Reader {
            origin: Origin::default(),
            purpose: record.kind.purpose,
            message: self.message,
        }
    }

    /// Adds what the index lacks of `span`. That belongs to record number `at`, and starts at `bytes`.
    #[inline]
    fn spill_span(
        &mut self,
        host: &mut impl Host,
        (at, record): (usize, &Record),
        span: Span<UserAddr>,
        bytes: *mut u8,
    ) -> Result<(), Refusal> {
        let mut start = span.start;
        while start < span.end {
            let after = self.ranges.seek(start);
            if start < after.end() {
                start = after.end();
                continue;
            }
            let end = span.end.min(after.next().start);
            let bytes = bytes.wrapping_add(span.start.distance_to(start));
            let new = NewRange::held(start, self.reader_of(record), record.kind.hold, bytes);
            let range = match !record.kind.owns_pin && after.continues_into(&new) {
                true => after,
                false => self.open_for(host, at, after, new)?,
            };
            // SAFETY: By the invariant of a record, it is an extent or has the first value there.
            unsafe { range.extend(start.distance_to(end)) };
            start = end;
        }
        Ok(())
    }

    /// Adds an empty range for record number `at`, which takes over any reference that it has.
    #[inline]
    fn open_for(
        &mut self,
        host: &mut impl Host,
        at: usize,
        after: RangeRef,
        new: NewRange,
    ) -> Result<RangeRef, Refusal> {
        if self.store.provide::<Node<Range>>(Use::Copy).is_err() {
            // It is time for digests, but these bytes have been delivered already.
            self.log.close();
            self.store.provide::<Node<Range>>(Use::Record)?;
        }
        let room = self.store.take().ok_or(Refusal::NoMemory)?;
        if self.ranges.is_at_threshold() {
            host.notify(Event::TreeConversion);
        }
        let range = (self.ranges).insert(after, room, new.start, Range::empty(new));
        if let Some(record) = self
            .log
            .records_mut()
            .get_mut(at)
            .filter(|it| it.kind.owns_pin)
        {
            record.kind.owns_pin = false;
            range.value.set(OWNS_PIN);
        }
        Ok(range)
    }
}
