// SPDX-License-Identifier: GPL-2.0

//! Bump allocation from a chain of buffers.

use core::mem::{size_of, MaybeUninit};
use core::ops::{Deref, DerefMut};
use core::ptr::NonNull;
use core::slice;

/// The start of each borrowed buffer: the one before it, with its size.
pub(super) type Link = Option<NonNull<[u8]>>;

/// A word is stored whole, and a string is read a word at a time, so this much past the cursor can
/// have been written without notice.
const SLACK: usize = 8;

/// Tells the compiler a fact that spares it a check.
///
/// # Safety
///
/// It is true.
#[inline(always)]
pub unsafe fn assume(fact: bool) {
    if !fact {
        // SAFETY: By the contract.
        unsafe { core::hint::unreachable_unchecked() }
    }
}

/// A pointer that owns a `T` in a region or a borrowed page, as a box does.
///
/// # Invariants
///
/// The value is initialised, and nothing else refers to it. It stays valid until its region is
/// rewound, which is unsafe for that reason.
pub(super) struct Owned<T: ?Sized>(NonNull<T>);

impl<T: ?Sized> Owned<T> {
    /// # Safety
    ///
    /// The invariants hold for `value`.
    pub(super) unsafe fn new(value: NonNull<T>) -> Self {
        Self(value)
    }
}

impl<T: ?Sized> Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: By the invariant the value is valid, and is reached only through `self`.
        unsafe { self.0.as_ref() }
    }
}

impl<T: ?Sized> DerefMut for Owned<T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: By the invariant the value is valid, and is reached only through `self`.
        unsafe { self.0.as_mut() }
    }
}

impl Default for Owned<[u8]> {
    fn default() -> Self {
        Self(NonNull::slice_from_raw_parts(NonNull::dangling(), 0))
    }
}

impl Owned<[u8]> {
    /// Keeps up to `at` bytes, and returns the rest.
    pub(super) fn split_off(&mut self, at: usize) -> Self {
        let (start, len, at) = (self.0.cast::<u8>(), self.len(), at.min(self.len()));
        self.0 = NonNull::slice_from_raw_parts(start, at);
        // SAFETY: The offset is at most the length.
        let rest = unsafe { NonNull::new_unchecked(start.as_ptr().add(at)) };
        Self(NonNull::slice_from_raw_parts(rest, len.wrapping_sub(at)))
    }
}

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
            touched: SLACK,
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
    pub(super) fn take(&mut self, len: usize) -> Option<NonNull<u8>> {
        let start = self.cursor;
        (len <= self.room()).then(|| {
            self.cursor = start.wrapping_add(len);
            // SAFETY: The cursor lies in a buffer.
            unsafe { NonNull::new_unchecked(start) }
        })
    }

    /// Hands out the `len` bytes at the cursor.
    ///
    /// # Safety
    ///
    /// It has that much [room](Self::room).
    pub(super) unsafe fn skip(&mut self, len: usize) {
        self.cursor = self.cursor.wrapping_add(len);
    }

    /// Whether [`extend`](Self::extend) can add to `bytes`.
    pub(super) fn can_extend(&self, bytes: &[u8]) -> bool {
        bytes.is_empty() || bytes.as_ptr_range().end == self.cursor
    }

    /// Adds up to `len` zeros to `bytes`, if those end at the cursor, and returns the new part.
    pub(super) fn extend<'a>(&mut self, bytes: &'a mut Owned<[u8]>, len: usize) -> &'a mut [u8] {
        let (old, len) = (bytes.len(), len.min(self.room()));
        self.unused(len).fill(MaybeUninit::new(0));
        if let Some(new) = self.can_extend(bytes).then(|| self.take(len)).flatten() {
            // INVARIANT: The new bytes are initialised. A borrowed buffer starts with a link, so
            // bytes that end at the cursor are in the same buffer.
            let start = if old == 0 { new } else { bytes.0.cast() };
            bytes.0 = NonNull::slice_from_raw_parts(start, old.wrapping_add(len));
        }
        bytes.get_mut(old..).unwrap_or_default()
    }

    /// Moves on to another buffer.
    ///
    /// # Safety
    ///
    /// `start` is aligned for a pointer, and its `size` bytes, which are more than a link's,
    /// are the region's until [`pop`](Self::pop) returns them.
    pub(super) unsafe fn push(&mut self, start: NonNull<u8>, size: usize) {
        // SAFETY: The buffer is aligned, and larger than a link.
        unsafe { start.as_ptr().cast::<Link>().write(self.borrowed) };
        self.borrowed = Some(NonNull::slice_from_raw_parts(start, size));
        self.cursor = start.as_ptr().wrapping_add(size_of::<Link>());
        self.limit = start.as_ptr().wrapping_add(size);
    }

    /// Gives up the newest borrowed buffer, and starts again at the head.
    ///
    /// # Safety
    ///
    /// Nothing that was handed out is still used.
    pub(super) unsafe fn pop(&mut self) -> Link {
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
    pub(super) unsafe fn rewind(&mut self) {
        self.cursor = self.head.as_ptr().cast();
    }

    /// Takes note that `len` [unused](Self::unused) bytes may have been written.
    pub(super) fn note_touched(&mut self, len: usize) {
        self.touched = self.touched.max(len);
    }

    /// How much of the head may have been written, for a caller that is going to wipe it.
    pub(super) fn take_touched(&mut self) -> usize {
        let touched = core::mem::replace(&mut self.touched, SLACK);
        match self.borrowed {
            Some(_) => self.head.len(),
            None => (self.head.len().wrapping_sub(self.room())).saturating_add(touched),
        }
    }
}
