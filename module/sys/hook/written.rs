// SPDX-License-Identifier: GPL-2.0

//! A write to user memory that the kernel has just made.

use core::marker::PhantomData;
use core::ptr;

use kernel::bindings::MAX_ERRNO;

use crate::engine::UserAddr;

/// # Invariants
///
/// `src` is null for zeroes, an error pointer, or readable for `len` bytes during `'hook`.
pub(crate) struct Written<'hook> {
    pub(crate) addr: UserAddr,
    src: *const u8,
    len: usize,
    hook: PhantomData<&'hook ()>,
}

impl Written<'_> {
    /// # Safety
    ///
    /// These are the arguments of the `wrote` hook that is running.
    pub(super) unsafe fn new(dst: usize, src: *const u8, len: usize) -> Self {
        Self {
            addr: UserAddr(dst),
            src,
            len,
            hook: PhantomData,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// What fills a buffer with the bytes from some offset, unless they are not known.
    pub(crate) fn source(&self) -> Option<impl FnMut(usize, &mut [u8]) + '_> {
        let is_known = (self.src as usize) < (MAX_ERRNO as usize).wrapping_neg();
        is_known.then_some(|offset: usize, room: &mut [u8]| {
            if self.src.is_null() || room.len() > self.len.saturating_sub(offset) {
                return room.fill(0);
            }
            let src = self.src.wrapping_add(offset);
            // SAFETY: By the invariant these bytes are readable. They are the kernel's, not ours.
            unsafe { ptr::copy_nonoverlapping(src, room.as_mut_ptr(), room.len()) };
        })
    }
}
