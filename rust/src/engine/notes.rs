// SPDX-License-Identifier: GPL-2.0

//! An operation's first few fetches, noted in the order they came.
//!
//! Nearly every operation fetches a handful of disjoint ranges and no more, so
//! it never needs an index. A note is made before its bytes are read. The caller
//! reads each byte once, stores it in the slot it was given, and corrects the
//! note's [end](Cache::noted_end) if it read fewer. When a note is declined, or
//! anything else is wanted of the cache, [`Cache::index_notes`] comes first.

use super::addr::UserAddr;
use super::cache::Cache;
use super::host::{Origin, Purpose};
use super::index::RANGE_SIZE;
use super::range::{Hold, Kind, NewRange};

/// Each new note is compared with all the others.
const MAX_NOTES: usize = 8;

/// One array for each field, so that an index needs no multiplying.
///
/// # Invariants
///
/// The first `len` notes are disjoint, and their copies follow one another from
/// offset 0. There are at most `capacity`, unless that is 0, and it is at most
/// [`MAX_NOTES`].
#[repr(C)]
pub(super) struct Notes {
    len: u16,
    kinds: [Kind; MAX_NOTES],
    capacity: usize,
    starts: [UserAddr; MAX_NOTES],
    ends: [UserAddr; MAX_NOTES],
    /// Where each copy starts in the data region's head buffer.
    offsets: [usize; MAX_NOTES],
}

impl Notes {
    pub(super) const NONE: Self = Self {
        len: 0,
        kinds: [Kind::PAYLOAD_EXTENT; MAX_NOTES],
        capacity: 0,
        starts: [UserAddr::MIN; MAX_NOTES],
        ends: [UserAddr::MIN; MAX_NOTES],
        offsets: [0; MAX_NOTES],
    };

    /// Takes no more notes than the index can take `ranges` later.
    pub(super) fn limit_to(&mut self, ranges: usize) {
        self.capacity = ranges.min(MAX_NOTES);
    }

    /// Makes note `at` the last one.
    ///
    /// # Safety
    ///
    /// `at` is below [`MAX_NOTES`].
    #[inline(always)]
    unsafe fn end_with(&mut self, at: usize, start: UserAddr, len: usize, kind: Kind) {
        // SAFETY: By the caller's promise.
        unsafe {
            *self.starts.get_unchecked_mut(at) = start;
            *self.ends.get_unchecked_mut(at) = start.plus(len);
            *self.kinds.get_unchecked_mut(at) = kind;
        }
        self.len = at.wrapping_add(1) as u16;
    }

    /// # Safety
    ///
    /// `at` is below [`MAX_NOTES`].
    #[inline(always)]
    unsafe fn bounds(&self, at: usize) -> (UserAddr, UserAddr) {
        // SAFETY: By the caller's promise.
        unsafe { (*self.starts.get_unchecked(at), *self.ends.get_unchecked(at)) }
    }
}

const fn copy_for(purpose: Purpose) -> Kind {
    let hold = Hold::Copy;
    Kind { hold, purpose }
}

impl Cache {
    /// Whether an operation may begin with a note. It changes with the limits.
    pub fn takes_notes(&self) -> bool {
        self.notes.capacity != 0
    }

    /// Begins an operation by noting a copy, whatever state the last one left.
    /// Returns its slot, which is the start of the data region's head buffer.
    #[inline(always)]
    pub fn note_first(&mut self, addr: UserAddr, len: usize, purpose: Purpose) -> Option<*mut u8> {
        let head = Some(self.data.head()).filter(|head| len <= head.len())?;
        // SAFETY: There is room for one note.
        unsafe { self.notes.end_with(0, addr, len, copy_for(purpose)) };
        Some(head.as_ptr().cast())
    }

    /// Begins an operation by noting an extent of payload, which is empty so far.
    #[inline(always)]
    pub fn note_extent(&mut self, addr: UserAddr) {
        // SAFETY: There is room for one note.
        unsafe { self.notes.end_with(0, addr, 0, Kind::PAYLOAD_EXTENT) };
    }

    /// Notes another copy if it overlaps no note and there is room, and returns its slot.
    ///
    /// # Safety
    ///
    /// The operation began with [`note_first`](Self::note_first), and has only made notes.
    #[inline(always)]
    pub unsafe fn note(&mut self, addr: UserAddr, len: usize, purpose: Purpose) -> Option<*mut u8> {
        let notes = &mut self.notes;
        let count = usize::from(notes.len);
        if count >= notes.capacity {
            return None;
        }
        let (last, end) = (count.wrapping_sub(1), addr.plus(len));
        // SAFETY: There is a note, and `count` is below the capacity.
        unsafe {
            if (0..count).rev().any(|at| {
                let (old_start, old_end) = notes.bounds(at);
                addr < old_end && old_start < end
            }) {
                return None;
            }
            let (last_start, last_end) = notes.bounds(last);
            let used = last_start
                .distance_to(last_end)
                .wrapping_add(*notes.offsets.get_unchecked(last));
            let head =
                Some(self.data.head()).filter(|head| len <= head.len().wrapping_sub(used))?;
            *notes.offsets.get_unchecked_mut(count) = used;
            notes.end_with(count, addr, len, copy_for(purpose));
            Some(head.as_ptr().cast::<u8>().add(used))
        }
    }

    /// The end of the last note, to be set to where reading stopped.
    ///
    /// # Safety
    ///
    /// There is a note. The end of a copy is only lowered, and not below its start.
    #[inline(always)]
    pub unsafe fn noted_end(&mut self) -> &mut UserAddr {
        let last = usize::from(self.notes.len).wrapping_sub(1);
        // SAFETY: By the caller's promise.
        unsafe { self.notes.ends.get_unchecked_mut(last) }
    }

    /// Forgets the last operation, and makes ranges of this one's notes. That
    /// leaves [a reserve](Self::has_reserve).
    ///
    /// # Safety
    ///
    /// The operation has only made notes, and has filled their slots. The cache
    /// [takes notes](Self::takes_notes) and [is not borrowing](Self::is_borrowing).
    pub unsafe fn index_notes(&mut self) {
        // SAFETY: By the caller's promise.
        unsafe { self.rewind() };
        let Notes {
            starts,
            ends,
            kinds,
            len,
            ..
        } = &self.notes;
        for ((&start, &end), kind) in starts.iter().zip(ends).zip(kinds).take(usize::from(*len)) {
            if end <= start {
                continue;
            }
            let mut new = NewRange::extent(
                start,
                start.distance_to(end),
                kind.purpose,
                Origin::default(),
            );
            // SAFETY: The copies follow one another in the head buffer. Within the
            // capacity, there is room for each range, and the index stays a list.
            unsafe {
                if kind.hold == Hold::Copy {
                    new = new.held(Hold::Copy, self.data.take(new.len));
                }
                let after = self.index.walk_to(end);
                if after.continues_into(&new) {
                    self.index.extend(after, new.len);
                } else {
                    self.index.link(after, self.metadata.take(RANGE_SIZE), new);
                }
            }
        }
    }
}
