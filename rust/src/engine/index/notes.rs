// SPDX-License-Identifier: GPL-2.0

//! An operation's first few fetches, noted in the order they came.
//!
//! Nearly every operation fetches a handful of disjoint ranges and no more, so it never needs to
//! sort them. Their copies follow one another in the head buffer of the data region.

use core::hint::unreachable_unchecked;
use core::ops::Range;

use super::super::addr::UserAddr;
use super::super::host::Purpose;

/// Each new note is compared with all the others.
const MAX_NOTES: usize = 8;

/// Notes are numbered from 1. Number 0 is empty and stays, so that each has one before it.
const PLACES: usize = MAX_NOTES + 1;

/// Added to the count of notes when no more may be made.
const CLOSED: u8 = 0x80;

/// One array for each field, so that finding a note needs no multiplying.
///
/// # Invariants
///
/// The notes up to `count` are disjoint. Each copy starts at its offset, where the last one ends,
/// and ends within `room`. `capacity` is at most [`MAX_NOTES`], and `room` is 0 if that is.
#[repr(C)]
pub(in super::super) struct Notes {
    count: u8,
    /// That of note 1 comes first, so that it shares a store with the count.
    purposes: [Purpose; MAX_NOTES],
    capacity: usize,
    room: usize,
    starts: [UserAddr; PLACES],
    ends: [UserAddr; PLACES],
    offsets: [usize; PLACES],
}

/// A note that has just been made, and is empty so far.
pub(in super::super) struct Blank<'a> {
    /// Where its copy goes in the head buffer.
    pub(in super::super) offset: usize,
    /// Its end, to be moved up past what is read.
    pub(in super::super) end: &'a mut UserAddr,
}

/// Why a fetch got no note.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unnoted {
    /// It starts within another, so it may be a [repeat](super::super::Session::repeat).
    Seen,
    /// It runs into another, or the notes are used up. A [slot](super::super::Session::slot) may do.
    NoPlace,
}

impl Notes {
    pub(in super::super) const NONE: Self = Self {
        count: 0,
        purposes: [Purpose::Argument; MAX_NOTES],
        capacity: 0,
        room: 0,
        starts: [UserAddr::MIN; PLACES],
        ends: [UserAddr::MIN; PLACES],
        offsets: [0; PLACES],
    };

    /// Forgets the notes, and from now on takes at most `notes`, with `room` bytes between them.
    pub(in super::super) fn limit_to(&mut self, notes: usize, room: usize) {
        self.clear();
        self.capacity = notes.min(MAX_NOTES);
        self.room = if notes == 0 { 0 } else { room };
    }

    #[inline(always)]
    pub(in super::super) fn clear(&mut self) {
        self.count = 0;
    }

    /// Takes no more notes until they are cleared.
    #[inline(always)]
    pub(in super::super) fn close(&mut self) {
        self.count |= CLOSED;
    }

    /// Whether it takes any notes at all.
    #[inline(always)]
    pub(in super::super) fn are_taken(&self) -> bool {
        self.capacity != 0
    }

    /// The number of notes, if there can be another.
    #[inline(always)]
    fn open_count(&self) -> Option<usize> {
        if self.capacity > MAX_NOTES {
            // SAFETY: By the invariant. Saying so spares the callers their bounds checks.
            unsafe { unreachable_unchecked() };
        }
        Some(usize::from(self.count)).filter(|&count| count < self.capacity)
    }

    /// Whether a first note can have `room` bytes.
    #[inline(always)]
    pub(in super::super) fn first_fits(&self, room: usize) -> bool {
        room <= self.room
    }

    /// Forgets the notes and makes a first one, which [fits](Self::first_fits).
    #[inline(always)]
    pub(in super::super) fn begin_with(&mut self, addr: UserAddr, purpose: Purpose) -> Blank<'_> {
        let ([_, start, ..], [_, end, ..]) = (&mut self.starts, &mut self.ends);
        let [first_purpose, ..] = &mut self.purposes;
        (self.count, *first_purpose, *start, *end) = (1, purpose, addr, addr);
        Blank { offset: 0, end }
    }

    /// The start and end of note number `at`.
    #[inline(always)]
    fn span(&self, at: usize) -> Option<(UserAddr, UserAddr)> {
        Some((*self.starts.get(at)?, *self.ends.get(at)?))
    }

    /// The number of the latest of `count` notes that overlaps `addr..limit`.
    #[inline(always)]
    fn overlapping(&self, count: usize, addr: UserAddr, limit: UserAddr) -> Option<usize> {
        let mut at = count;
        while at != 0 {
            let (start, end) = self.span(at)?;
            if addr < end && start < limit {
                return Some(at);
            }
            at = at.wrapping_sub(1);
        }
        None
    }

    /// Whether any note has a byte of `span`.
    #[inline(always)]
    pub(in super::super) fn touch(&self, span: &Range<UserAddr>) -> bool {
        (self.overlapping(self.len().min(MAX_NOTES), span.start, span.end)).is_some()
    }

    /// Makes a note for `len` bytes that overlap no other, if `room` bytes are left for its copy.
    #[inline(always)]
    pub(in super::super) fn add(
        &mut self,
        addr: UserAddr,
        len: usize,
        room: usize,
        purpose: Purpose,
    ) -> Result<Blank<'_>, Unnoted> {
        let last = self.open_count().ok_or(Unnoted::NoPlace)?;
        // User memory does not reach the top of the address space, so a read that wraps faults.
        match self.overlapping(last, addr, addr.plus(len)) {
            Some(at) if self.starts.get(at).is_some_and(|&start| start <= addr) => {
                Err(Unnoted::Seen)
            }
            Some(_) => Err(Unnoted::NoPlace),
            None => (self.append(last, addr, room, purpose)).ok_or(Unnoted::NoPlace),
        }
    }

    #[inline(always)]
    fn append(
        &mut self,
        last: usize,
        addr: UserAddr,
        room: usize,
        purpose: Purpose,
    ) -> Option<Blank<'_>> {
        let ((start, end), new) = (self.span(last)?, last.wrapping_add(1));
        let offset = self.offsets.get(last)?.wrapping_add(start.distance_to(end));
        if room > self.room.wrapping_sub(offset) {
            return None;
        }
        self.count = self.count.wrapping_add(1);
        *self.purposes.get_mut(last)? = purpose;
        *self.offsets.get_mut(new)? = offset;
        *self.starts.get_mut(new)? = addr;
        let end = self.ends.get_mut(new)?;
        *end = addr;
        Some(Blank { offset, end })
    }

    /// Where the gap that has `addr` ends, if there is one, and could be a note for it.
    #[inline(always)]
    pub(in super::super) fn gap_end(&self, addr: UserAddr) -> Option<UserAddr> {
        let mut limit = UserAddr::MAX;
        for at in 0..self.open_count()? {
            let (start, end) = self.span(at.wrapping_add(1))?;
            if addr < end {
                limit = limit.min(start);
            }
        }
        (addr < limit).then_some(limit)
    }

    /// The note that has `addr`, where its copy is in the head buffer, and why it was read.
    #[inline(always)]
    pub(in super::super) fn find(
        &self,
        addr: UserAddr,
    ) -> Option<(Range<UserAddr>, usize, Purpose)> {
        let at = self.overlapping(self.len().min(MAX_NOTES), addr, addr.checked_plus(1)?)?;
        let (start, end) = self.span(at)?;
        let purpose = *self.purposes.get(at.wrapping_sub(1))?;
        Some((start..end, *self.offsets.get(at)?, purpose))
    }

    #[inline(always)]
    fn len(&self) -> usize {
        usize::from(self.count & !CLOSED)
    }

    /// The start, length and purpose of the note that has `earlier` others before it.
    #[inline(always)]
    pub(in super::super) fn get(&self, earlier: usize) -> Option<(UserAddr, usize, Purpose)> {
        if earlier >= self.len() {
            return None;
        }
        let (start, end) = self.span(earlier.wrapping_add(1))?;
        Some((start, start.distance_to(end), *self.purposes.get(earlier)?))
    }
}
