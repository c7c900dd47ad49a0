// SPDX-License-Identifier: GPL-2.0

//! The ranges of user addresses that an operation has fetched, and the ways to add one.
//!
//! A range points to its first value, so only code in this file, or an unsafe call, can grow one.

use core::cell::Cell;
use core::ops::Range as Span;
use core::ptr;
use core::slice;

use super::addr::UserAddr;
use super::batch::Message;
use super::buffer::ReadBuffer;
use super::cursor::{Cursor, Reader, Step};
use super::dest::Dest;
use super::host::{Event, Host, Memory, Origin, Purpose, Refusal};
use super::index::{Index, Node};
use super::pins::Pins;
use super::store::{Room, Store, Use};

/// How much of a range is remembered.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Hold {
    /// Its bytes, in the data region.
    Copy,
    /// Its bytes, in the pinned page that they were delivered to.
    Pin,
    /// Only that it was read.
    Extent,
}

/// The user addresses from its node's start to `end`. A read that faults at once leaves it empty.
///
/// # Invariants
///
/// Unless only the extent is held, `bytes` points to the first value of the whole range, which
/// does not change.
pub(super) struct Range {
    end: Cell<UserAddr>,
    bytes: *mut u8,
    origin: Origin,
    purpose: Purpose,
    hold: Cell<Hold>,
    /// The low bits are its reader's [`Message`] and the top one is a flag, to keep nodes small.
    marks: Cell<u16>,
}

/// The operation has written over the range, or over some of it with no memory to say where.
const WRITTEN: u16 = 1 << 15;

/// How the bytes that are about to be read at `start` will be held.
#[derive(Clone, Copy)]
pub(super) struct NewRange {
    start: UserAddr,
    reader: Reader,
    hold: Hold,
    bytes: *mut u8,
}

impl NewRange {
    pub(super) fn extent(start: UserAddr, reader: Reader) -> Self {
        Self::held(start, reader, Hold::Extent, ptr::null_mut())
    }

    pub(super) fn held(start: UserAddr, reader: Reader, hold: Hold, bytes: *mut u8) -> Self {
        Self {
            start,
            reader,
            hold,
            bytes,
        }
    }
}

impl Range {
    /// A sentinel is an extent that a monitor read. No real range is, so no fetch extends one.
    pub(super) fn sentinel(at: UserAddr) -> Self {
        let reader = Reader {
            origin: Origin::default(),
            purpose: Purpose::Monitor,
            message: Message::EVERY,
        };
        Self::empty(NewRange::extent(at, reader))
    }

    fn empty(new: NewRange) -> Self {
        Self {
            end: Cell::new(new.start),
            bytes: new.bytes,
            origin: new.reader.origin,
            purpose: new.reader.purpose,
            hold: Cell::new(new.hold),
            marks: Cell::new(new.reader.message.0),
        }
    }

    fn set(&self, flag: u16) {
        self.marks.set(self.marks.get() | flag);
    }
}

impl Node<Range> {
    pub(super) fn end(&self) -> UserAddr {
        self.value.end.get()
    }

    pub(super) fn len(&self) -> usize {
        self.start.distance_to(self.end())
    }

    pub(super) fn hold(&self) -> Hold {
        self.value.hold.get()
    }

    pub(super) fn reader(&self) -> Reader {
        Reader {
            origin: self.value.origin,
            purpose: self.value.purpose,
            message: Message(self.value.marks.get() & Message::EVERY.0),
        }
    }

    /// Holds every later message of a batch to these bytes.
    pub(super) fn bind(&self) {
        self.value.set(Message::EVERY.0);
    }

    /// Whether the whole range counts as written by the operation.
    pub(super) fn is_written(&self) -> bool {
        self.value.marks.get() & WRITTEN != 0
    }

    pub(super) fn mark_written(&self) {
        self.value.set(WRITTEN);
    }

    /// Keeps only the extent, if it is a pin whose bytes are `stale`.
    pub(super) fn drop_pin(&self, is_stale: impl FnOnce(*const u8) -> bool) {
        if self.hold() == Hold::Pin && is_stale(self.value.bytes) {
            self.value.hold.set(Hold::Extent);
        }
    }

    /// Where the bytes that are held end.
    fn bytes_end(&self) -> *mut u8 {
        self.value.bytes.wrapping_add(self.len())
    }

    /// The first value of the whole range, if it was kept.
    pub(super) fn first_value(&self) -> Option<&[u8]> {
        // SAFETY: By the invariant of `Range`, these bytes are initialised and do not change.
        (self.hold() != Hold::Extent)
            .then(|| unsafe { slice::from_raw_parts(self.value.bytes, self.len()) })
    }

    /// Whether growing this range would record `new`.
    #[inline]
    pub(super) fn continues_into(&self, new: &NewRange) -> bool {
        self.end() == new.start
            && self.hold() == new.hold
            && self.reader() == new.reader
            && !self.is_written()
            && match new.hold {
                Hold::Copy => self.bytes_end() == new.bytes,
                // The two may be in different pages.
                Hold::Pin => false,
                Hold::Extent => true,
            }
    }

    /// Grows the range by `len` bytes of the gap after it.
    ///
    /// # Safety
    ///
    /// Unless it is an extent, their first value is at [`bytes_end`](Self::bytes_end), and stays.
    pub(super) unsafe fn extend(&self, len: usize) {
        self.value.end.set(self.end().plus(len));
    }
}

/// In each method, `after` is what `seek` gives for the new bytes, and ends at or below them.
impl Index<Range> {
    /// Adds an empty range, to be [extended](Node::extend).
    ///
    /// # Safety
    ///
    /// Unless `new` is an extent, its bytes are not at null.
    #[inline]
    pub(super) unsafe fn add_empty<'a>(
        &'a self,
        host: &mut impl Host,
        (after, room): (&'a Node<Range>, Room<Node<Range>>),
        new: NewRange,
    ) -> &'a Node<Range> {
        if self.is_at_threshold() {
            host.notify(Event::TreeConversion);
        }
        self.insert(after, room, new.start, Range::empty(new))
    }

    /// Returns a range that can be extended by `new`, which is `after` if possible.
    #[inline(always)]
    fn open<'a>(
        &'a self,
        (store, what): (&mut Store<impl Memory>, Use),
        host: &mut impl Host,
        after: &'a Node<Range>,
        new: NewRange,
    ) -> Result<&'a Node<Range>, Refusal> {
        if after.continues_into(&new) {
            return Ok(after);
        }
        // SAFETY: The callers below pass an extent, the region's cursor or a stable destination.
        let range = unsafe { self.add_empty(host, (after, store.make_room(what)?), new) };
        if new.hold == Hold::Extent {
            host.notify(Event::Extent);
        }
        Ok(range)
    }

    /// Reads up to `len` bytes into the data region, and delivers from there.
    pub(super) fn add_copy(
        &self,
        (store, what): (&mut Store<impl Memory>, Use),
        cursor: &mut Cursor<'_, impl Host>,
        after: &Node<Range>,
        len: usize,
    ) -> Step {
        if store.data.room() == 0 {
            store.grow_data(cursor.read_ahead(len), what)?;
        }
        let new = NewRange::held(cursor.addr, cursor.reader, Hold::Copy, store.data.cursor());
        let range = self.open((store, what), cursor.host, after, new)?;
        let room = store.data.unused(cursor.read_ahead(len));
        let ready = cursor.stage(ReadBuffer::uninit(room));
        let (read, step) = (ready.bytes, cursor.deliver(ready));
        let (start, len) = (read.as_ptr(), read.len());
        if start == new.bytes && store.data.take(len).is_some() {
            // SAFETY: The slice shows that these bytes are initialised and follow the range's own.
            // The region has moved past them, so they stay.
            unsafe { range.extend(len) };
        }
        step
    }

    /// Delivers `len` bytes with no copy. Pins their page within `pin_limit`, or keeps an extent.
    pub(super) fn add_bulk<M: Memory>(
        &self,
        (store, what): (&mut Store<M>, Use),
        (pins, pin_limit): (&mut Pins, usize),
        cursor: &mut Cursor<'_, impl Host>,
        after: &Node<Range>,
        len: usize,
    ) -> Step {
        let (start, reader, len) = (cursor.addr, cursor.reader, len.min(cursor.dest.room()));
        let stable = cursor.dest.stable_start().filter(|_| cursor.is_direct());
        // SAFETY: This is the start of a stable destination, which moves past what arrives here.
        let dest = stable.map(|bytes| unsafe { Dest::new(bytes.as_ptr(), len, true) });
        let pin = dest.and_then(|dest| Some((pins.can_hold::<M>(&dest, pin_limit)?, dest)));
        let Some((bytes, dest)) = pin else {
            let new = NewRange::extent(start, reader);
            let range = self.open((store, what), cursor.host, after, new)?;
            let step = cursor.pass_through(len);
            // SAFETY: The range is an extent.
            unsafe { range.extend(start.distance_to(cursor.addr)) };
            return step;
        };
        let new = NewRange::held(start, reader, Hold::Pin, bytes);
        pins.make_room(store, what)?;
        let range = self.open((store, what), cursor.host, after, new)?;
        if !pins.hold(&mut store.memory, &dest) {
            range.value.hold.set(Hold::Extent);
        }
        let done = cursor.host.read(start, dest);
        cursor.dest.skip(done);
        // SAFETY: It is an extent, or the host has stored these bytes in a stable, pinned page.
        unsafe { range.extend(done) };
        cursor.advance(done, len)
    }

    /// Takes `gap` out of `range`, which an earlier message fetched. If there is no memory for the
    /// part that follows, the range binds every message from now on instead.
    #[cold]
    pub(super) fn cut_out(
        &self,
        store: &mut Store<impl Memory>,
        host: &mut impl Host,
        range: &Node<Range>,
        gap: Span<UserAddr>,
    ) {
        let offset = range.start.distance_to(gap.end);
        if offset < range.len() {
            let bytes = range.value.bytes.wrapping_add(offset);
            let new = NewRange::held(gap.end, range.reader(), range.hold(), bytes);
            let Ok(room) = store.make_room(Use::Required) else {
                return range.bind();
            };
            // SAFETY: The new range has the last bytes of the old one.
            let rest = unsafe { self.add_empty(host, (range, room), new) };
            rest.value.end.set(range.end());
            rest.value.set(range.value.marks.get() & WRITTEN);
        }
        // INVARIANT: The range can only become shorter.
        let len = range.start.distance_to(gap.start).min(range.len());
        range.value.end.set(range.start.plus(len));
    }
}
