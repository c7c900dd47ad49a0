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

#[derive(Clone, Copy)]
#[repr(C)]
struct Note {
    start: UserAddr,
    end: UserAddr,
    /// Where its copy starts in the data region's head buffer.
    offset: u32,
    kind: Kind,
}

/// # Invariants
///
/// The first `len` notes are disjoint, and their copies follow one another. There
/// are at most `capacity`, unless that is 0, and it is at most [`MAX_NOTES`].
#[repr(C)]
pub(super) struct Notes {
    len: usize,
    capacity: usize,
    notes: [Note; MAX_NOTES],
}

impl Note {
    const fn new(start: UserAddr, len: usize, offset: usize, hold: Hold, purpose: Purpose) -> Self {
        Self {
            start,
            end: UserAddr(start.0.wrapping_add(len)),
            offset: offset as u32,
            kind: Kind { hold, purpose },
        }
    }

    fn len(&self) -> usize {
        self.start.distance_to(self.end)
    }
}

impl Notes {
    pub(super) const NONE: Self = Self {
        len: 0,
        capacity: 0,
        notes: [Note::new(UserAddr::MIN, 0, 0, Hold::Extent, Purpose::Argument); MAX_NOTES],
    };

    /// Takes no more notes than the index can take `ranges` later.
    pub(super) fn limit_to(&mut self, ranges: usize) {
        self.capacity = ranges.min(MAX_NOTES);
    }

    #[inline(always)]
    fn start_with(&mut self, note: Note) {
        let [first, ..] = &mut self.notes;
        *first = note;
        self.len = 1;
    }

    #[inline(always)]
    fn taken(&mut self) -> &mut [Note] {
        // SAFETY: By the invariant.
        unsafe { self.notes.get_unchecked_mut(..self.len) }
    }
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
        self.notes
            .start_with(Note::new(addr, len, 0, Hold::Copy, purpose));
        Some(head.as_ptr().cast())
    }

    /// Begins an operation by noting an extent of payload, which is empty so far.
    #[inline(always)]
    pub fn note_extent(&mut self, addr: UserAddr) {
        self.notes
            .start_with(Note::new(addr, 0, 0, Hold::Extent, Purpose::Payload));
    }

    /// Notes another copy if it overlaps no note and there is room, and returns its slot.
    ///
    /// # Safety
    ///
    /// The operation began with [`note_first`](Self::note_first), and has only made notes.
    #[inline(always)]
    pub unsafe fn note(&mut self, addr: UserAddr, len: usize, purpose: Purpose) -> Option<*mut u8> {
        let (count, head) = (self.notes.len, self.data.head());
        if count >= self.notes.capacity {
            return None;
        }
        let taken = self.notes.taken();
        // SAFETY: By the caller's promise.
        let last = unsafe { taken.last().unwrap_unchecked() };
        let used = (last.offset as usize).wrapping_add(last.len());
        let new = Note::new(addr, len, used, Hold::Copy, purpose);
        if len > head.len().wrapping_sub(used)
            || taken
                .iter()
                .any(|old| addr < old.end && old.start < new.end)
        {
            return None;
        }
        // SAFETY: `count` is below the capacity.
        *unsafe { self.notes.notes.get_unchecked_mut(count) } = new;
        self.notes.len = count.wrapping_add(1);
        Some(head.as_ptr().cast::<u8>().wrapping_add(used))
    }

    /// The end of the last note, to be set to where reading stopped.
    ///
    /// # Safety
    ///
    /// There is a note. The end of a copy is only lowered, and not below its start.
    #[inline(always)]
    pub unsafe fn noted_end(&mut self) -> &mut UserAddr {
        // SAFETY: By the caller's promise.
        unsafe { &mut self.notes.taken().last_mut().unwrap_unchecked().end }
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
        for note in self.notes.taken() {
            if note.end <= note.start {
                continue;
            }
            let mut new =
                NewRange::extent(note.start, note.len(), note.kind.purpose, Origin::default());
            // SAFETY: The copies follow one another in the head buffer. Within the
            // capacity, there is room for each range, and the index stays a list.
            unsafe {
                if note.kind.hold == Hold::Copy {
                    new = new.held(Hold::Copy, self.data.take(new.len));
                }
                let after = self.index.walk_to(note.end);
                if after.continues_into(&new) {
                    self.index.extend(after, new.len);
                } else {
                    self.index.link(after, self.metadata.take(RANGE_SIZE), new);
                }
            }
        }
    }
}
