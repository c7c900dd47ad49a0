// SPDX-License-Identifier: GPL-2.0

//! Bump allocation from a chain of buffers.

use core::mem::{size_of, MaybeUninit};
use core::ptr::NonNull;
use core::slice;

use super::scratch::SCRATCH_SIZE;

/// The start of each borrowed buffer: the one before it.
type Link = Option<NonNull<u8>>;

/// Memory that is handed out in order, and given back all at once.
///
/// The head buffer is the session's, and serves one operation after another. Further buffers are
/// borrowed for one operation.
///
/// # Invariants
///
/// `cursor..limit` is unused memory at the end of the newest buffer. `borrowed` starts a chain
/// of the buffers that [`push`](Self::push) was given.
pub(super) struct Region {
    cursor: *mut u8,
    limit: *mut u8,
    head: NonNull<[u8]>,
    borrowed: Link,
    /// The most bytes past the cursor that have been written since the head was last wiped.
    touched: usize,
}

impl Region {
    /// # Safety
    ///
    /// `head` is valid for the life of the region, which alone uses it.
    pub(super) unsafe fn new(head: NonNull<[u8]>) -> Self {
        let start = head.as_ptr().cast::<u8>();
        Self {
            cursor: start,
            limit: start.wrapping_add(head.len()),
            head,
            borrowed: None,
            touched: SCRATCH_SIZE,
        }
    }

    pub(super) fn head(&self) -> NonNull<[u8]> {
        self.head
    }

    /// Where the next allocation will start.
    pub(super) fn cursor(&self) -> *mut u8 {
        self.cursor
    }

    /// How many bytes can be taken without another buffer.
    pub(super) fn room(&self) -> usize {
        (self.limit as usize).wrapping_sub(self.cursor as usize)
    }

    /// The next `len` unused bytes, or all that there are. They stay unused.
    pub(super) fn unused(&mut self, len: usize) -> &mut [MaybeUninit<u8>] {
        // SAFETY: By the invariant these bytes are valid, and nothing refers to them.
        unsafe { slice::from_raw_parts_mut(self.cursor.cast(), len.min(self.room())) }
    }

    /// Hands out `len` bytes, which are valid until the region is rewound.
    #[inline]
    pub(super) fn take(&mut self, len: usize) -> Option<NonNull<u8>> {
        let start = self.cursor;
        (len <= self.room()).then(|| {
            self.cursor = start.wrapping_add(len);
            // SAFETY: The cursor lies in a buffer.
            unsafe { NonNull::new_unchecked(start) }
        })
    }

    /// Hands out everything below `end`.
    ///
    /// # Safety
    ///
    /// `end` lies in the newest buffer, or at its end, and nothing from there on is in use.
    #[inline]
    pub(super) unsafe fn take_to(&mut self, end: *mut u8) {
        self.cursor = end;
    }

    /// Moves on to another buffer.
    ///
    /// # Safety
    ///
    /// `start` is aligned for a pointer, and its `size` bytes, which are more than a pointer's,
    /// are the region's until [`pop`](Self::pop) returns them.
    pub(super) unsafe fn push(&mut self, start: NonNull<u8>, size: usize) {
        // SAFETY: The buffer is aligned, and larger than a link.
        unsafe { start.as_ptr().cast::<Link>().write(self.borrowed) };
        self.borrowed = Some(start);
        self.cursor = start.as_ptr().wrapping_add(size_of::<Link>());
        self.limit = start.as_ptr().wrapping_add(size);
    }

    /// Gives up the newest borrowed buffer, and starts again at the head.
    ///
    /// # Safety
    ///
    /// Nothing that was handed out is still used.
    pub(super) unsafe fn pop(&mut self) -> Option<NonNull<u8>> {
        let start = self.borrowed?;
        // SAFETY: `push` wrote this link. The head is the region's, and all of it is unused.
        unsafe {
            *self = Self {
                borrowed: start.as_ptr().cast::<Link>().read(),
                touched: self.touched,
                ..Self::new(self.head)
            };
        }
        Some(start)
    }

    /// Starts again at the head.
    ///
    /// # Safety
    ///
    /// There is no borrowed buffer, and nothing that was handed out is still used.
    #[inline]
    pub(super) unsafe fn rewind(&mut self) {
        self.cursor = self.head.as_ptr().cast();
    }

    /// Takes note that `len` [unused](Self::unused) bytes may have been written.
    #[inline]
    pub(super) fn note_touched(&mut self, len: usize) {
        self.touched = self.touched.max(len);
    }

    /// How much of the head may have been written, for a caller that is going to wipe it.
    pub(super) fn take_touched(&mut self) -> usize {
        // A string is read a little past its end.
        let touched = core::mem::replace(&mut self.touched, SCRATCH_SIZE);
        match self.borrowed {
            Some(_) => self.head.len(),
            None => (self.head.len().wrapping_sub(self.room())).saturating_add(touched),
        }
    }
}
