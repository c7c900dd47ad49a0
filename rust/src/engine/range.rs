// SPDX-License-Identifier: GPL-2.0

//! One remembered range of user addresses.

use core::cell::Cell;
use core::mem::MaybeUninit;
use core::ops::Deref;
use core::ptr::{self, NonNull};

use super::addr::UserAddr;
use super::host::{Origin, Purpose};
use super::tree::Links;

/// How much of a range is remembered.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Hold {
    /// Its bytes, in the data region.
    Copy,
    /// Its bytes, in the pinned page they were delivered to.
    Pin,
    /// Only that it was read.
    Extent,
}

/// What ranges must share in order to be joined.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub(super) struct Kind {
    pub(super) hold: Hold,
    pub(super) purpose: Purpose,
}

impl Kind {
    pub(super) const PAYLOAD_EXTENT: Self = Self {
        hold: Hold::Extent,
        purpose: Purpose::Payload,
    };
}

/// The user addresses `start..end`. A read that faults at once leaves it empty.
///
/// # Invariants
///
/// Unless only the extent is held, `bytes` points to the first value of the
/// whole range, which does not change.
#[repr(C)]
pub(super) struct Range {
    pub(super) start: UserAddr,
    pub(super) end: Cell<UserAddr>,
    pub(super) bytes: *const u8,
    /// The range after this one, in a tree as well.
    pub(super) next: Cell<RangeRef>,
    pub(super) origin: Origin,
    pub(super) kind: Cell<Kind>,
    /// This range holds the reference on the page around `bytes`.
    pub(super) owns_pin: Cell<bool>,
    pub(super) red: Cell<bool>,
    /// Set when the range enters a tree, which few do.
    pub(super) links: Cell<MaybeUninit<Links>>,
}

/// A range that is yet to be linked in.
#[derive(Clone, Copy)]
pub(super) struct NewRange {
    pub(super) start: UserAddr,
    pub(super) len: usize,
    pub(super) bytes: *const u8,
    pub(super) kind: Kind,
    pub(super) origin: Origin,
}

impl NewRange {
    pub(super) fn extent(start: UserAddr, len: usize, purpose: Purpose, origin: Origin) -> Self {
        let kind = Kind {
            hold: Hold::Extent,
            purpose,
        };
        Self {
            start,
            len,
            bytes: ptr::null(),
            kind,
            origin,
        }
    }

    pub(super) fn held(self, hold: Hold, bytes: *const u8) -> Self {
        let kind = Kind { hold, ..self.kind };
        Self {
            bytes,
            kind,
            ..self
        }
    }
}

impl Range {
    pub(super) fn len(&self) -> usize {
        self.start.distance_to(self.end.get())
    }

    /// Where the first value of `addr` is, which lies in this range.
    pub(super) fn byte_at(&self, addr: UserAddr) -> *const u8 {
        self.bytes.wrapping_add(self.start.distance_to(addr))
    }

    /// Whether growing this range would record `new`.
    #[inline(always)]
    pub(super) fn continues_into(&self, new: &NewRange) -> bool {
        self.end.get() == new.start
            && self.kind.get() == new.kind
            && self.origin == new.origin
            && match new.kind.hold {
                Hold::Copy => self.byte_at(new.start) == new.bytes,
                // Each may be in a page of its own.
                Hold::Pin => false,
                Hold::Extent => true,
            }
    }
}

/// A pointer to a range.
///
/// # Invariants
///
/// It is followed only until its index is cleared. None leaves the engine, and
/// none is kept from one call of the engine to the next but by the index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct RangeRef(NonNull<Range>);

impl RangeRef {
    /// Makes a range at `slot`. Without a `next`, it is its own.
    ///
    /// # Safety
    ///
    /// `slot` is aligned memory for a [`Range`], which the index has until it is cleared.
    #[inline(always)]
    pub(super) unsafe fn place(slot: *mut u8, new: NewRange, next: Option<Self>) -> Self {
        // SAFETY: The caller gives us valid memory.
        let this = Self(unsafe { NonNull::new_unchecked(slot.cast()) });
        let range = Range {
            start: new.start,
            end: Cell::new(new.start.plus(new.len)),
            bytes: new.bytes,
            next: Cell::new(next.unwrap_or(this)),
            origin: new.origin,
            kind: Cell::new(new.kind),
            owns_pin: Cell::new(false),
            red: Cell::new(false),
            links: Cell::new(MaybeUninit::uninit()),
        };
        // SAFETY: As above.
        unsafe { this.0.as_ptr().write(range) };
        this
    }
}

impl Deref for RangeRef {
    type Target = Range;

    fn deref(&self) -> &Range {
        // SAFETY: By the invariant the range is live, and it changes only through cells.
        unsafe { self.0.as_ref() }
    }
}
