// SPDX-License-Identifier: GPL-2.0

//! Where fetched bytes go: the caller's destination, or a buffer of the engine's own.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ptr::{self, NonNull};
use core::slice;

use super::addr::UserAddr;
use super::host::Host;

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

/// Private room to read into. Only initialised bytes are ever stored there.
pub(super) struct ReadBuffer<'a>(Dest<'a>);

impl<'a> ReadBuffer<'a> {
    pub(super) fn new(room: &'a mut [u8]) -> Self {
        Self(room.into())
    }

    pub(super) fn uninit(room: &'a mut [MaybeUninit<u8>]) -> Self {
        // SAFETY: The slice is borrowed for as long as the destination lives.
        Self(unsafe { Dest::new(room.as_mut_ptr().cast(), room.len(), false) })
    }

    pub(super) fn room(&self) -> usize {
        self.0.len
    }

    /// Copies `sample`, or else reads user memory at `addr`. Returns the bytes that arrived.
    pub(super) fn fill(
        mut self,
        host: &mut impl Host,
        addr: UserAddr,
        sample: Option<&[u8]>,
    ) -> &'a mut [u8] {
        let (start, room) = (self.0.start, self.0.len);
        let len = match sample {
            Some(sample) => {
                self.0.write(sample);
                sample.len().min(room)
            }
            None => host.read(addr, self.0),
        };
        // SAFETY: The room is a slice that is borrowed for `'a`, and either source has initialised
        // its first `len` bytes.
        unsafe { slice::from_raw_parts_mut(start, len) }
    }
}
