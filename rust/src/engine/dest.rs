// SPDX-License-Identifier: GPL-2.0

//! Where fetched bytes go.

use core::marker::PhantomData;
use core::ptr::{self, NonNull};

/// Room for the bytes of a read, or nowhere if they are not wanted.
///
/// Others may see and write this memory, so the engine never takes a first value from it, unless
/// it is *stable*: in a page that can be pinned, where nobody changes what was delivered.
///
/// # Invariants
///
/// Those that [`Dest::new`] asks for.
pub struct Dest<'a> {
    start: *mut u8,
    len: usize,
    stable: bool,
    room: PhantomData<&'a mut [u8]>,
}

impl<'a> Dest<'a> {
    /// # Safety
    ///
    /// `start` is null, or valid for writes of `len` bytes during `'a`, and no session's memory.
    /// If it is `stable`, [`Memory::pin`](super::Memory::pin) can keep its page. What is
    /// delivered then stays unchanged until the page is unpinned or
    /// [unstaged](super::Session::unstage).
    pub unsafe fn new(start: *mut u8, len: usize, stable: bool) -> Self {
        Self {
            start,
            len,
            stable,
            room: PhantomData,
        }
    }

    /// The first byte, unless this is nowhere. [`room`](Self::room) bytes can be written there.
    pub fn start(&self) -> Option<NonNull<u8>> {
        NonNull::new(self.start)
    }

    /// How many bytes it takes.
    pub fn room(&self) -> usize {
        self.len
    }

    /// The first byte, if this is stable.
    pub fn stable_start(&self) -> Option<NonNull<u8>> {
        self.start().filter(|_| self.stable)
    }

    /// The first `len` bytes, or all if there are fewer. They are not stable, since `self` can
    /// write over them later.
    pub(super) fn first(&mut self, len: usize) -> Dest<'_> {
        Dest {
            len: len.min(self.len),
            stable: false,
            ..*self
        }
    }

    /// Gives up the first `len` bytes.
    pub(super) fn skip(&mut self, len: usize) {
        let len = len.min(self.len);
        self.len = self.len.wrapping_sub(len);
        if !self.start.is_null() {
            self.start = self.start.wrapping_add(len);
        }
    }

    /// Stores as many of `bytes` as there is room for, and moves past them.
    pub(super) fn write(&mut self, bytes: &[u8]) {
        let len = bytes.len().min(self.len);
        if let Some(start) = self.start() {
            // SAFETY: There is room for `len` bytes, in memory that nothing borrows.
            unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), start.as_ptr(), len) };
        }
        self.skip(len);
    }
}

impl<'a> From<&'a mut [u8]> for Dest<'a> {
    fn from(room: &'a mut [u8]) -> Self {
        // SAFETY: The slice is borrowed for as long as the destination lives.
        unsafe { Self::new(room.as_mut_ptr(), room.len(), false) }
    }
}
