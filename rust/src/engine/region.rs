// SPDX-License-Identifier: GPL-2.0

//! Bump allocation from a chain of buffers.

use core::mem::size_of;
use core::ptr::NonNull;

use super::host::{Memory, RegionKind};

/// The start of each extra buffer: the one before it.
type Link = Option<NonNull<u8>>;

/// Memory that is handed out in order, and given back all at once.
///
/// The head buffer is the owner's and serves one operation after another.
/// Extra buffers last for one.
///
/// # Invariants
///
/// `cursor..limit` is unused memory at the end of the newest buffer. `extra`
/// starts a chain of buffers from [`Memory::alloc`], of `extra_bytes` in all.
pub(super) struct Region {
    cursor: *mut u8,
    limit: *mut u8,
    head: NonNull<[u8]>,
    extra: Link,
    extra_bytes: usize,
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
            extra: None,
            extra_bytes: 0,
        }
    }

    /// Where the next allocation will start.
    pub(super) fn cursor(&self) -> *mut u8 {
        self.cursor
    }

    /// How many bytes can be taken without another buffer.
    pub(super) fn room(&self) -> usize {
        (self.limit as usize).wrapping_sub(self.cursor as usize)
    }

    pub(super) fn head(&self) -> NonNull<[u8]> {
        self.head
    }

    /// The size of the extra buffers together.
    pub(super) fn extra_bytes(&self) -> usize {
        self.extra_bytes
    }

    /// Hands out `len` bytes.
    ///
    /// # Safety
    ///
    /// `len` is at most [`room`](Self::room).
    pub(super) unsafe fn take(&mut self, len: usize) -> *mut u8 {
        let start = self.cursor;
        self.cursor = start.wrapping_add(len);
        start
    }

    /// Undoes the last `len` bytes of the last [`take`](Self::take).
    ///
    /// # Safety
    ///
    /// They were taken since the region last grew, and are no longer used.
    pub(super) unsafe fn give_back(&mut self, len: usize) {
        self.cursor = self.cursor.wrapping_sub(len);
    }

    /// Moves on to a new buffer, if `memory` has one.
    ///
    /// # Safety
    ///
    /// `size` is more than a pointer's, and `kind` and `size` are the same for
    /// every call until [`release`](Self::release).
    pub(super) unsafe fn grow(
        &mut self,
        memory: &mut impl Memory,
        kind: RegionKind,
        size: usize,
    ) -> bool {
        let Some(buffer) = memory.alloc(kind, size) else {
            return false;
        };
        // SAFETY: The buffer is ours, aligned, and larger than a link.
        unsafe { buffer.as_ptr().cast::<Link>().write(self.extra) };
        self.extra = Some(buffer);
        self.extra_bytes = self.extra_bytes.wrapping_add(size);
        self.cursor = buffer.as_ptr().wrapping_add(size_of::<Link>());
        self.limit = buffer.as_ptr().wrapping_add(size);
        true
    }

    /// Starts again at the head buffer.
    ///
    /// # Safety
    ///
    /// There are no extra buffers, and nothing handed out is still used.
    pub(super) unsafe fn rewind(&mut self) {
        self.cursor = self.head.as_ptr().cast();
    }

    /// Frees the extra buffers and starts again at the head buffer.
    ///
    /// # Safety
    ///
    /// Nothing handed out is still used. The arguments are those of `grow`.
    pub(super) unsafe fn release(
        &mut self,
        memory: &mut impl Memory,
        kind: RegionKind,
        size: usize,
    ) {
        while let Some(buffer) = self.extra {
            // SAFETY: Each extra buffer starts with a link, and came from `alloc`.
            unsafe {
                self.extra = buffer.as_ptr().cast::<Link>().read();
                memory.free(kind, buffer, size);
            }
        }
        // SAFETY: As when the region was made.
        *self = unsafe { Self::new(self.head) };
    }
}
