// SPDX-License-Identifier: GPL-2.0

//! A fetch that overlaps nothing and needs no new memory, or that repeats a part of one earlier
//! fetch, served with the least work.
//!
//! A new fetch is recorded before it is read, so that reading can be the last step,
//! and mostly the caller's. Any of them may decline, and leave the fetch to [`Cache::fetch`].

use core::ops::Range as Span;
use core::slice;

use super::addr::UserAddr;
use super::bounds;
use super::cache::{Cache, Health, Stage};
use super::dest::Dest;
use super::host::{Host, Memory, Purpose};
use super::index::{Node, Unnoted};
use super::range::{Hold, NewRange, Range, RangeRef};
use super::slot::{Miss, Slot};

/// Leave to copy bulk payload straight to where it goes, and then more that follows on.
///
/// It lasts until the session is next used, when [`Host::streamed_to`]
/// says how far the copying got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stream {
    /// The copying stops at or below this address.
    pub limit: UserAddr,
    /// It starts an extent, and does not add to one.
    pub is_new: bool,
}

/// What has become of bulk payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Payload {
    /// This many bytes of it could be read, and the page that they went to is pinned.
    Pinned(usize),
    /// Its caller is to copy it.
    Stream(Stream),
}

/// The first value of bytes that are being fetched again.
///
/// If the caller reads them all and finds them unchanged, it may deliver these. Anything else is
/// for [`Session::fetch`](super::Session::fetch).
#[derive(Clone, Copy, Debug)]
pub struct Repeat<'a> {
    /// As many as were asked for.
    pub bytes: &'a [u8],
    /// As [`Outcome::doubled`](super::Outcome::doubled).
    pub doubled: bool,
}

impl<M: Memory> Cache<M> {
    fn data_head(&self) -> *mut u8 {
        self.store.data.head().as_ptr().cast()
    }

    #[inline(always)]
    pub(super) fn begin_with(&mut self, miss: Miss) -> Option<Slot<'_>> {
        if !self.notes.first_fits(miss.writable) {
            return None;
        }
        let bytes = self.data_head();
        self.stage = Stage::Noting;
        let blank = self.notes.begin_with(miss.addr, miss.purpose);
        // SAFETY: The head has the room. What it held was an earlier operation's.
        Some(unsafe { Slot::new(miss, bytes, blank.end) })
    }

    #[inline(always)]
    pub(super) fn note(&mut self, miss: Miss) -> Result<Slot<'_>, Unnoted> {
        let blank = self
            .notes
            .add(miss.addr, miss.len, miss.writable, miss.purpose)?;
        let head = self.store.data.head().as_ptr().cast::<u8>();
        // SAFETY: The head has the room at this offset, past the other notes' copies.
        Ok(unsafe { Slot::new(miss, head.add(blank.offset), blank.end) })
    }

    #[inline(always)]
    pub(super) fn slot(&mut self, host: &impl Host, miss: Miss) -> Option<Slot<'_>> {
        self.settle(|| host.streamed_to());
        let after = self.quick_gap(miss.addr)?;
        let gap = miss.addr.distance_to(after.next().start);
        let miss = miss.within(gap, self.store.data.room())?;
        let bytes = self.store.data.cursor();
        let new = NewRange::held(miss.addr, self.unnamed(miss.purpose), Hold::Copy, bytes);
        let range = self.ranges.open(&mut self.store, after, new)?;
        self.stage = Stage::Filling;
        // SAFETY: The data region has the room at its cursor, where the range's bytes end.
        Some(unsafe { Slot::new(miss, bytes, range.value.end.as_ptr()) })
    }

    /// It looks only where that needs no search: in the notes, or else in the range used last.
    #[inline(always)]
    pub(super) fn repeat(&self, miss: Miss) -> Option<Repeat<'_>> {
        let (start, held, first) = match self.stage {
            Stage::Noting => {
                let (note, offset, first) = self.notes.find(miss.addr)?;
                let len = note.start.distance_to(note.end);
                // SAFETY: This is the note's copy, which is in the head at its offset.
                let held = unsafe { slice::from_raw_parts(self.data_head().add(offset), len) };
                (note.start, held, first)
            }
            Stage::Indexed if self.health == Health::Well => {
                let range = self.ranges.last_used();
                let first = Some(range.reader()).filter(|first| first.message >= self.message)?;
                (range.start, range.first_value()?, first.purpose)
            }
            _ => return None,
        };
        let bytes = bounds::part::<M>(held, start.distance_to(miss.addr), miss.len)?;
        (miss.len != 0).then_some(Repeat {
            bytes,
            doubled: miss.purpose.doubles(first),
        })
    }

    /// The range before the gap that has `addr`, if one can be added there with no more ado.
    #[inline(always)]
    fn quick_gap(&mut self, addr: UserAddr) -> Option<RangeRef> {
        let plain = self.health == Health::Well && !self.digests.in_use();
        if !plain || self.ranges.is_on_the_brink() || addr == UserAddr::MAX {
            return None;
        }
        Some(self.ranges.seek(addr)).filter(|after| after.end() <= addr)
    }

    #[inline(always)]
    pub(super) fn payload(
        &mut self,
        host: &mut impl Host,
        addr: UserAddr,
        dest: Dest<'_>,
    ) -> Option<Payload> {
        let fits = |limit| dest.room() <= addr.distance_to(limit);
        let may_note = self.stage == Stage::Noting && !dest.is_stable();
        if let Some(limit) = may_note.then(|| self.notes.gap_end(addr)).flatten() {
            return fits(limit).then(|| {
                Payload::Stream(self.start_stream(addr..limit, Stage::NotedStream, true))
            });
        }
        self.settle(|| host.streamed_to());
        let after = self
            .quick_gap(addr)
            .filter(|after| fits(after.next().start))?;
        let reader = self.unnamed(Purpose::Payload);
        if let Some(bytes) = self.pins.can_hold::<M>(&dest, self.rules.pin_limit) {
            let new = NewRange::held(addr, reader, Hold::Pin, bytes);
            let range = self.ranges.open(&mut self.store, after, new)?;
            self.pins.hold(&mut self.store.memory, &dest, &range.value);
            // A pin can turn into an extent.
            self.has_extents = true;
            let len = host.read(addr, dest);
            // SAFETY: These bytes went to a stable destination, which is pinned unless the range
            // has become an extent.
            unsafe { range.extend(len) };
            return Some(Payload::Pinned(len));
        }
        let is_new = !after.continues_into(&NewRange::extent(addr, reader));
        let gap = addr..after.next().start;
        (!is_new || self.store.room_for::<Node<Range>>() != 0)
            .then(|| Payload::Stream(self.start_stream(gap, Stage::Streaming, is_new)))
    }

    /// Begins an operation with a stream, unless `dest` might be pinned.
    #[inline(always)]
    pub(super) fn begin_stream(&mut self, addr: UserAddr, dest: &Dest<'_>) -> Option<Stream> {
        if dest.is_stable() || !self.notes.are_taken() {
            self.begin();
            return None;
        }
        self.notes.clear();
        Some(self.start_stream(addr..UserAddr::MAX, Stage::NotedStream, true))
    }

    #[inline(always)]
    fn start_stream(&mut self, gap: Span<UserAddr>, stage: Stage, is_new: bool) -> Stream {
        let limit = gap.end;
        self.notes.close();
        (self.stage, self.stream) = (stage, gap);
        Stream { limit, is_new }
    }
}
