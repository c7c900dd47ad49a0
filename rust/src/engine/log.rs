// SPDX-License-Identifier: GPL-2.0

//! The latest fetches of an operation, in the order in which they came.
//!
//! Nearly every operation fetches a handful of ranges and no more, so it never needs to sort them.
//! This file only keeps the books. It never looks at the bytes that were fetched.

use core::ops::Range as Span;
use core::{mem::size_of, ptr, slice};

use super::addr::UserAddr;
use super::host::Purpose;

const RECORDS: usize = 32;

/// A new fetch is compared with every record, until there are this many.
const SHORT: usize = 8;

/// The most arrays that can be read in step without a search.
const GAPS: usize = 3;

/// How a record holds its bytes, and why they were read.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Kind {
    /// A copy of an argument.
    Argument,
    /// A copy of payload.
    Payload,
    /// A copy of an argument, all of which the operation has written over since.
    Overwritten,
    /// Payload in a pinned page.
    Pin,
    /// Only the addresses of payload.
    Extent,
    /// Only the addresses of many parts of payload.
    Parts,
}

impl Kind {
    pub(super) fn copy(purpose: Purpose) -> Self {
        match purpose {
            Purpose::Payload => Self::Payload,
            _ => Self::Argument,
        }
    }

    pub(super) fn is_copy(self) -> bool {
        matches!(self, Self::Argument | Self::Payload | Self::Overwritten)
    }

    pub(super) fn has_bytes(self) -> bool {
        self.is_copy() || self == Self::Pin
    }

    pub(super) fn purpose(self) -> Purpose {
        match self {
            Self::Argument | Self::Overwritten => Purpose::Argument,
            _ => Purpose::Payload,
        }
    }
}

/// One fetch, or several that followed one another in user memory.
///
/// # Invariants
///
/// If its kind [has bytes](Kind::has_bytes), `bytes` points to the first value of its span. For
/// [`Kind::Parts`], it points to `start.0` parts, and `end` is zero so that nothing overlaps it.
#[derive(Clone, Copy)]
pub(super) struct Record {
    pub(super) start: UserAddr,
    pub(super) end: UserAddr,
    pub(super) bytes: *mut u8,
    pub(super) kind: Kind,
}

/// One of the spans that a record of [`Kind::Parts`] stands for. These are kept in the data region.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub(super) struct Part {
    pub(super) start: UserAddr,
    pub(super) end: UserAddr,
}

pub(super) const PART_SIZE: usize = size_of::<Part>();

impl Record {
    /// How many parts it has.
    pub(super) fn part_count(&self) -> usize {
        match self.kind {
            Kind::Parts => self.start.0,
            _ => 0,
        }
    }

    /// # Safety
    ///
    /// The record is in its log, and stays as it is for as long as it is borrowed.
    pub(super) unsafe fn parts(&self) -> &[Part] {
        match self.part_count() {
            0 => &[],
            // SAFETY: By the invariant of a record.
            count => unsafe { slice::from_raw_parts(self.bytes.cast(), count) },
        }
    }

    pub(super) fn len(&self) -> usize {
        self.start.distance_to(self.end)
    }

    pub(super) fn overlaps(&self, span: &Span<UserAddr>) -> bool {
        span.start < self.end && self.start < span.end
    }
}

/// How a log tells that a fetch overlaps nothing. It shares a byte with the number of records.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Mode {
    /// The log has all that the operation has fetched, so it compares the fetch with each record.
    Short = 0,
    /// The fetch must lie in one of the gaps, of which the operation has fetched nothing.
    Long = 0x40,
    /// The log takes only more parts. In its gaps, the operation has fetched nothing but extents.
    Gathering = 0x80,
    /// It takes nothing more.
    Closed = 0xc0,
}

const MODE: u8 = Mode::Closed as u8;

/// The records, and what is known of where the operation has not fetched.
///
/// It has an array for each field of a record, so that finding one needs no multiplying. A record
/// overlaps no other, except for parts, and no range unless it repeats that range.
#[repr(C)]
pub(super) struct Log {
    /// Its [`Mode`], plus the number of records.
    state: u8,
    /// The operation has more than this log: the rest of its session is no longer left over.
    pub(super) is_spilled: bool,
    /// The record that a fetch last ran into, unless it is left over.
    hit: u8,
    kinds: [Kind; RECORDS],
    starts: [UserAddr; RECORDS],
    ends: [UserAddr; RECORDS],
    bytes: [*mut u8; RECORDS],
    /// They are disjoint. A short log has none, whatever is left here.
    gaps: [Span<UserAddr>; GAPS],
}

const NO_GAP: Span<UserAddr> = UserAddr::MAX..UserAddr::MIN;

fn contains(outer: &Span<UserAddr>, inner: &Span<UserAddr>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

impl Log {
    pub(super) const EMPTY: Self = Self {
        state: Mode::Short as u8,
        is_spilled: false,
        hit: 0,
        kinds: [Kind::Extent; RECORDS],
        starts: [UserAddr::MIN; RECORDS],
        ends: [UserAddr::MIN; RECORDS],
        bytes: [ptr::null_mut(); RECORDS],
        gaps: [NO_GAP; GAPS],
    };

    pub(super) fn begin(&mut self) {
        (self.state, self.is_spilled) = (Mode::Short as u8, false);
    }

    pub(super) fn is(&self, mode: Mode) -> bool {
        self.state & MODE == mode as u8
    }

    /// Whether a new fetch is still compared with every record.
    pub(super) fn is_brief(&self) -> bool {
        usize::from(self.state) < SHORT
    }

    /// Goes from any mode to another, but never back to a short log or from a closed one.
    pub(super) fn turn(&mut self, mode: Mode) {
        if self.is(Mode::Short) || self.is(Mode::Gathering) && mode != Mode::Gathering {
            self.gaps = [NO_GAP; GAPS];
        }
        if !self.is(Mode::Closed) {
            self.state = self.state & !MODE | mode as u8;
        }
    }

    pub(super) fn len(&self) -> usize {
        usize::from(self.state & !MODE)
    }

    pub(super) fn is_full(&self) -> bool {
        self.len() >= RECORDS
    }

    /// Record number `at`, which may be left over unless it is below the length.
    #[inline(always)]
    fn record(&self, at: usize) -> Option<Record> {
        Some(Record {
            start: *self.starts.get(at)?,
            end: *self.ends.get(at)?,
            bytes: *self.bytes.get(at)?,
            kind: *self.kinds.get(at)?,
        })
    }

    #[inline(always)]
    pub(super) fn records(&self) -> impl Iterator<Item = Record> + '_ {
        (0..self.len().min(RECORDS)).map_while(|at| self.record(at))
    }

    #[inline(always)]
    pub(super) fn last(&self) -> Option<Record> {
        self.record(self.len().wrapping_sub(1))
    }

    /// Gives the last record another span.
    #[inline(always)]
    pub(super) fn set_last(&mut self, span: Span<UserAddr>) {
        let at = self.len().wrapping_sub(1);
        if let Some((start, end)) = self.starts.get_mut(at).zip(self.ends.get_mut(at)) {
            (*start, *end) = (span.start, span.end);
        }
    }

    /// Keeps only the extent of each pin whose bytes are `stale`.
    pub(super) fn drop_pins(&mut self, is_stale: impl Fn(*const u8) -> bool) {
        let len = self.len();
        for (kind, &bytes) in self.kinds.iter_mut().zip(&self.bytes).take(len) {
            if *kind == Kind::Pin && is_stale(bytes) {
                *kind = Kind::Extent;
            }
        }
    }

    /// Marks the arguments that lie within `span`. Returns whether it touches no other record.
    pub(super) fn overwrite(&mut self, span: &Span<UserAddr>) -> bool {
        let (len, spans) = (self.len(), self.starts.iter().zip(&self.ends));
        (self.kinds.iter_mut().zip(spans).take(len)).all(|(kind, (&start, &end))| {
            if *kind == Kind::Argument && contains(span, &(start..end)) {
                *kind = Kind::Overwritten;
            }
            end <= span.start || span.end <= start || *kind == Kind::Overwritten
        })
    }

    /// Drops the records, once they are held elsewhere.
    pub(super) fn clear(&mut self) {
        self.turn(Mode::Long);
        self.state &= MODE;
    }

    /// Adds a record if there is room for one, whatever it overlaps.
    #[inline(always)]
    pub(super) fn push(&mut self, record: Record) -> Option<()> {
        self.write(self.len(), record)
    }

    #[inline(always)]
    fn write(&mut self, len: usize, record: Record) -> Option<()> {
        *self.starts.get_mut(len)? = record.start;
        *self.ends.get_mut(len)? = record.end;
        *self.bytes.get_mut(len)? = record.bytes;
        *self.kinds.get_mut(len)? = record.kind;
        self.state = self.state.wrapping_add(1);
        Some(())
    }

    /// Whether `new` follows on from record number `at`, and can be added to it.
    #[inline(always)]
    fn follows(&self, at: usize, new: Record) -> bool {
        match self.record(at) {
            Some(last) if last.end == new.start && last.kind == new.kind => match new.kind {
                Kind::Extent => true,
                // Two pins may be in different pages.
                kind => kind.is_copy() && last.bytes.wrapping_add(last.len()) == new.bytes,
            },
            _ => false,
        }
    }

    /// Succeeds if `span` overlaps none of the first `len` records.
    #[inline(always)]
    fn scan(&mut self, mut len: usize, span: &Span<UserAddr>) -> Option<()> {
        while let Some(at) = len.checked_sub(1) {
            len = at;
            if self.record(at)?.overlaps(span) {
                self.hit = at as u8;
                return None;
            }
        }
        Some(())
    }

    /// Records a fetch, if it is plain that it overlaps nothing and there is room for it. Returns
    /// whether it took a new record.
    #[inline(always)]
    pub(super) fn append(&mut self, new: Record) -> Option<bool> {
        let (span, mut len) = (new.start..new.end, usize::from(self.state));
        if self.is_brief() {
            // Only a stream of payload would fill the log, so nothing else pays for this test.
            if new.kind != Kind::Extent || len == 0 || !self.follows(len.wrapping_sub(1), new) {
                self.scan(len, &span)?;
                return self.write(len, new).map(|()| true);
            }
            self.scan(len.wrapping_sub(1), &span)?;
        } else {
            len = len.wrapping_sub(Mode::Long as usize);
            if len >= RECORDS || !self.claim(&span) {
                return None;
            } else if !self.follows(len.wrapping_sub(1), new) {
                return self.write(len, new).map(|()| true);
            }
        }
        *self.ends.get_mut(len.wrapping_sub(1))? = new.end;
        Some(false)
    }

    /// Takes `span` out of the gap that has it, if there is one.
    #[inline(always)]
    fn claim(&mut self, span: &Span<UserAddr>) -> bool {
        let gap = self.gaps.iter_mut().find(|gap| contains(gap, span));
        let Some(gap) = gap.filter(|_| span.start <= span.end) else {
            return false;
        };
        // An array is read towards the larger side.
        if gap.start.distance_to(span.start) <= span.end.distance_to(gap.end) {
            gap.start = span.end;
        } else {
            gap.end = span.start;
        }
        true
    }

    /// Whether one of the gaps has `span`, in a log that is not short.
    #[inline(always)]
    pub(super) fn has_gap_for(&self, span: &Span<UserAddr>) -> bool {
        self.gaps.iter().any(|gap| contains(gap, span))
    }

    /// Forgets the gaps that `span` overlaps, because it has been fetched in some other way.
    pub(super) fn cover(&mut self, span: &Span<UserAddr>) {
        if self.is(Mode::Short) {
            self.turn(Mode::Long);
        }
        for gap in &mut self.gaps {
            if span.start < gap.end && gap.start < span.end {
                *gap = NO_GAP;
            }
        }
    }

    /// Remembers a gap, in place of the one that was found first.
    pub(super) fn add_gap(&mut self, mut new: Span<UserAddr>) {
        self.cover(&new);
        for gap in &mut self.gaps {
            new = core::mem::replace(gap, new);
            if new.is_empty() {
                break;
            }
        }
    }

    /// The record that has `addr`, if it is the one that was last run into, or the last of all.
    #[inline(always)]
    pub(super) fn hit(&self, addr: UserAddr) -> Option<Record> {
        let has = |record: &Record| record.start <= addr && addr < record.end;
        let hit = self
            .record(self.hit.into())
            .filter(|_| usize::from(self.hit) < self.len());
        hit.filter(has).or_else(|| self.last().filter(has))
    }

    /// Narrows `gap` around `addr` by the records that `matter`. If one of them has `addr`, it
    /// returns that one instead, which is the [hit](Self::hit) from then on.
    #[inline]
    pub(super) fn narrow(
        &mut self,
        addr: UserAddr,
        mut gap: Span<UserAddr>,
        matter: impl Fn(Kind) -> bool,
    ) -> Result<Span<UserAddr>, Record> {
        for at in 0..self.len().min(RECORDS) {
            match self.record(at).filter(|record| matter(record.kind)) {
                Some(record) if record.end <= addr => gap.start = gap.start.max(record.end),
                Some(record) if addr < record.start => gap.end = gap.end.min(record.start),
                Some(record) => {
                    self.hit = at as u8;
                    return Err(record);
                }
                None => {}
            }
        }
        Ok(gap)
    }

    /// Adds a record that repeats a range, and makes it the [hit](Self::hit).
    pub(super) fn push_hit(&mut self, record: Record) -> Option<()> {
        self.hit = self.len() as u8;
        self.push(record)
    }
}
