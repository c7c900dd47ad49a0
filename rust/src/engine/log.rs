// SPDX-License-Identifier: GPL-2.0

//! The latest fetches of an operation, in the order in which they came.
//!
//! Nearly every operation fetches a handful of ranges and no more, so it never needs to sort them.
//! This file only keeps the books. It follows none of the pointers that it stores.

use core::ops::Range as Span;
use core::ptr;

use super::addr::UserAddr;
use super::host::Purpose;
use super::range::Hold;

/// Enough for a write that fills a pipe of 16 pages, and for the arguments before it.
const RECORDS: usize = 18;

/// One of the spans that a gathered record stands for. These are kept in the data region.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub(super) struct Part {
    pub(super) start: UserAddr,
    pub(super) end: UserAddr,
}

/// How a record holds its bytes, and why they were read.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub(super) struct Kind {
    pub(super) hold: Hold,
    pub(super) purpose: Purpose,
    /// The record has the reference on the page around its `bytes`.
    pub(super) owns_pin: bool,
    /// The record stands for its parts, and its own span only surrounds them.
    pub(super) is_gathered: bool,
    pub(super) part_count: u32,
}

impl Kind {
    pub(super) const fn new(hold: Hold, purpose: Purpose) -> Self {
        Self {
            hold,
            purpose,
            owns_pin: false,
            is_gathered: false,
            part_count: 0,
        }
    }
}

/// One fetch, or several that followed one another in user memory.
///
/// # Invariants
///
/// If it is gathered, `parts` points to `part_count` of them. Unless it holds only an extent,
/// `bytes` points to the first value of its span, or to those of its parts one after another.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Record {
    pub(super) start: UserAddr,
    pub(super) end: UserAddr,
    pub(super) kind: Kind,
    pub(super) bytes: *mut u8,
    pub(super) parts: *mut Part,
}

impl Record {
    pub(super) fn len(&self) -> usize {
        self.start.distance_to(self.end)
    }

    pub(super) fn overlaps(&self, span: &Span<UserAddr>) -> bool {
        self.start < span.end && span.start < self.end
    }

    /// Whether growing this record would record a fetch at `start`.
    #[inline(always)]
    fn continues_into(&self, start: UserAddr, kind: Kind, bytes: *mut u8) -> bool {
        self.end == start
            && (self.kind.hold, self.kind.purpose) == (kind.hold, kind.purpose)
            && match kind.hold {
                Hold::Copy => self.bytes.wrapping_add(self.len()) == bytes,
                // Each may be in a page of its own.
                Hold::Pin => false,
                Hold::Extent => !(self.kind.is_gathered || kind.is_gathered),
            }
    }
}

/// The records, and what is known of where the operation has not fetched.
///
/// Records may overlap, but two that do are both extents, or both copies of equal bytes.
///
/// # Invariants
///
/// All that the operation has fetched, whether in the log or not, lies in `hull`. If `has_gap`,
/// none of it lies in `gap`.
#[repr(C)]
pub(super) struct Log {
    count: u8,
    has_gap: bool,
    is_closed: bool,
    /// The operation has more than this log: the rest of its session is no longer left over.
    pub(super) is_spilled: bool,
    hull: Span<UserAddr>,
    gap: Span<UserAddr>,
    records: [Record; RECORDS],
}

impl Log {
    pub(super) const EMPTY: Self = Self {
        count: 0,
        has_gap: false,
        is_closed: false,
        is_spilled: false,
        hull: UserAddr::MIN..UserAddr::MIN,
        gap: UserAddr::MIN..UserAddr::MIN,
        records: [Record {
            start: UserAddr::MIN,
            end: UserAddr::MIN,
            kind: Kind::new(Hold::Extent, Purpose::Payload),
            bytes: ptr::null_mut(),
            parts: ptr::null_mut(),
        }; RECORDS],
    };

    /// Starts afresh, for an operation that is likely to fetch `addr` first.
    #[inline]
    pub(super) fn begin_at(&mut self, addr: UserAddr) {
        (self.count, self.has_gap) = (0, false);
        (self.is_closed, self.is_spilled) = (false, false);
        self.hull = addr..addr;
    }

    /// Lets nothing more be claimed in this operation.
    pub(super) fn close(&mut self) {
        self.is_closed = true;
        self.hull = UserAddr::MIN..UserAddr::MAX;
        self.has_gap = false;
    }

    pub(super) fn is_closed(&self) -> bool {
        self.is_closed
    }

    pub(super) fn is_full(&self) -> bool {
        usize::from(self.count) >= RECORDS
    }

    pub(super) fn records(&self) -> &[Record] {
        self.records.get(..self.count.into()).unwrap_or_default()
    }

    pub(super) fn records_mut(&mut self) -> &mut [Record] {
        (self.records.get_mut(..self.count.into())).unwrap_or_default()
    }

    #[inline]
    pub(super) fn last_mut(&mut self) -> Option<&mut Record> {
        (self.records).get_mut(usize::from(self.count).wrapping_sub(1))
    }

    /// Drops the records, once they are held elsewhere.
    pub(super) fn clear(&mut self) {
        self.count = 0;
    }

    /// Takes note that `span` is being fetched, if it is plain that it never was before.
    #[inline(always)]
    pub(super) fn claim(&mut self, span: &Span<UserAddr>) -> bool {
        if span.start >= self.hull.end {
            self.hull.end = span.end;
        } else if span.end <= self.hull.start {
            self.hull.start = span.start;
        } else if self.has_gap && self.gap.start <= span.start && span.end <= self.gap.end {
            // An array is read towards the larger side.
            if self.gap.start.distance_to(span.start) <= span.end.distance_to(self.gap.end) {
                self.gap.start = span.end;
            } else {
                self.gap.end = span.start;
            }
        } else {
            return false;
        }
        true
    }

    /// Takes note that `span` is being fetched, whatever came before.
    #[inline(always)]
    pub(super) fn cover(&mut self, span: &Span<UserAddr>) {
        if self.hull.start == self.hull.end {
            self.hull = span.clone();
        }
        self.hull = self.hull.start.min(span.start)..self.hull.end.max(span.end);
        self.has_gap &= span.end <= self.gap.start || self.gap.end <= span.start;
    }

    /// Narrows `gap`, of which only the log can have any byte, to the free addresses around `span`.
    /// Returns false if a record overlaps `span`. Otherwise that can now be claimed.
    #[inline(always)]
    pub(super) fn find_gap(&mut self, span: &Span<UserAddr>, mut gap: Span<UserAddr>) -> bool {
        for record in self.records().iter().rev() {
            if record.end <= span.start {
                gap.start = gap.start.max(record.end);
            } else if span.end <= record.start {
                gap.end = gap.end.min(record.start);
            } else {
                return false;
            }
        }
        // A claim outside the hull does not look at the gap, so the gap must not reach there.
        self.cover(span);
        self.gap = gap.start.max(self.hull.start)..gap.end.min(self.hull.end);
        self.has_gap = true;
        true
    }

    /// Records `span`, which has been claimed or covered, unless the log is full. Returns the
    /// record that ends with it, and whether that is new.
    #[inline(always)]
    pub(super) fn append(
        &mut self,
        span: Span<UserAddr>,
        kind: Kind,
        bytes: *mut u8,
    ) -> Option<(&mut Record, bool)> {
        let (records, unused) = self.records.split_at_mut_checked(self.count.into())?;
        let new = unused.first_mut()?;
        if let Some(last) =
            (records.last_mut()).filter(|it| it.continues_into(span.start, kind, bytes))
        {
            last.end = span.end;
            return Some((last, false));
        }
        (new.start, new.end, new.kind, new.bytes) = (span.start, span.end, kind, bytes);
        self.count = self.count.wrapping_add(1);
        Some((new, true))
    }
}
