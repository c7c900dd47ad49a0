// SPDX-License-Identifier: GPL-2.0

//! One remembered range of user addresses, and the one way to add one.

use core::cell::Cell;
use core::ptr;
use core::slice;

use super::addr::UserAddr;
use super::cursor::{Message, Reader};
use super::host::{Memory, Origin, Purpose};
use super::index::{Index, Node, NodeRef};
use super::store::Store;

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
    pub(super) end: Cell<UserAddr>,
    pub(super) bytes: *mut u8,
    origin: Origin,
    purpose: Purpose,
    pub(super) hold: Cell<Hold>,
    /// Its reader's [`Message`], and the flags above that. A field each would enlarge every node.
    marks: Cell<u16>,
}

/// This range holds the reference on the page around `bytes`.
pub(super) const OWNS_PIN: u16 = 1 << 14;
/// The operation has written over some of the range, and there was no memory to say where.
pub(super) const WRITTEN: u16 = 1 << 15;

pub(super) type RangeRef = NodeRef<Range>;

/// How the bytes that are about to be read at `start` will be held.
#[derive(Clone, Copy)]
pub(super) struct NewRange {
    pub(super) start: UserAddr,
    pub(super) reader: Reader,
    pub(super) hold: Hold,
    pub(super) bytes: *mut u8,
}

impl NewRange {
    pub(super) fn extent(start: UserAddr, reader: Reader) -> Self {
        Self {
            start,
            reader,
            hold: Hold::Extent,
            bytes: ptr::null_mut(),
        }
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
    /// No real extent is a monitor's, so no fetch continues a sentinel.
    pub(super) fn sentinel(at: UserAddr) -> Self {
        let reader = Reader {
            origin: Origin::default(),
            purpose: Purpose::Monitor,
            message: Message::EVERY,
        };
        Self::empty(NewRange::extent(at, reader))
    }

    pub(super) fn empty(new: NewRange) -> Self {
        Self {
            end: Cell::new(new.start),
            bytes: new.bytes,
            origin: new.reader.origin,
            purpose: new.reader.purpose,
            hold: Cell::new(new.hold),
            marks: Cell::new(new.reader.message.0),
        }
    }

    pub(super) fn has(&self, flag: u16) -> bool {
        self.marks.get() & flag != 0
    }

    pub(super) fn set(&self, flag: u16) {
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

    /// What it holds from `start` on, which lies within it. Any pin stays with this range.
    pub(super) fn part_from(&self, start: UserAddr) -> Range {
        let bytes = self.value.bytes.wrapping_add(self.start.distance_to(start));
        let part = Range::empty(NewRange::held(start, self.reader(), self.hold(), bytes));
        part.end.set(self.end());
        part.set(self.value.marks.get() & WRITTEN);
        part
    }

    /// Where the bytes that are held end.
    pub(super) fn bytes_end(&self) -> *mut u8 {
        self.value.bytes.wrapping_add(self.len())
    }

    /// The first value of the whole range, if it was kept.
    pub(super) fn first_value(&self) -> Option<&[u8]> {
        // SAFETY: By the invariant of `Range`.
        (self.hold() != Hold::Extent)
            .then(|| unsafe { slice::from_raw_parts(self.value.bytes, self.len()) })
    }

    /// Whether growing this range would record `new`.
    #[inline]
    pub(super) fn continues_into(&self, new: &NewRange) -> bool {
        self.end() == new.start
            && self.hold() == new.hold
            && self.reader() == new.reader
            && match new.hold {
                Hold::Copy => self.bytes_end() == new.bytes,
                // Each may be in a page of its own.
                Hold::Pin => false,
                Hold::Extent => true,
            }
    }

    /// Grows the range by `len` bytes of the gap after it.
    ///
    /// # Safety
    ///
    /// Unless it is an extent, their first value is at [`bytes_end`](Self::bytes_end), and stays.
    #[inline]
    pub(super) unsafe fn extend(&self, len: usize) {
        self.value.end.set(self.end().plus(len));
    }
}

impl Index<Range> {
    /// Returns a range that ends at `new.start`, to be [extended](Node::extend) by what is read.
    ///
    /// `after` is what `seek` gives for that address, and ends at or below it. This needs no
    /// new buffer, and fails for want of one.
    #[inline]
    pub(super) fn open(
        &mut self,
        store: &mut Store<impl Memory>,
        after: RangeRef,
        new: NewRange,
    ) -> Option<RangeRef> {
        if after.continues_into(&new) {
            return Some(after);
        }
        Some(self.insert(after, store.take()?, new.start, Range::empty(new)))
    }
}
