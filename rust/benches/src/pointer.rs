// SPDX-License-Identifier: GPL-2.0

//! The quick step's sources, as in module/sys/hook/user.rs, over the module's own assembly.

use std::mem::MaybeUninit;

use firstfetch_engine::{Dest, Missed, Source, UserAddr};

use crate::x86::uaccess;

/// An address in this process, at which all that is asked for can be read.
pub struct Pointer(UserAddr);

impl Pointer {
    /// # Safety
    ///
    /// Every read of it stays within memory that is mapped and initialised.
    pub unsafe fn new(addr: UserAddr) -> Self {
        Self(addr)
    }
}

// SAFETY: The functions of `uaccess` say how many bytes they have written, of those asked for.
unsafe impl Source for Pointer {
    fn addr(&self) -> UserAddr {
        UserAddr(uaccess::untagged(self.0 .0))
    }

    #[inline(always)]
    fn copy(&mut self, keep: &mut [MaybeUninit<u8>], dest: Dest<'_>) -> usize {
        let (len, keep) = (keep.len().min(dest.room()), keep.as_mut_ptr().cast());
        let to = dest.start().map_or(keep, |to| to.as_ptr());
        // SAFETY: The source can be read, and both places have room for `len` bytes.
        unsafe { uaccess::read_and_keep(to, keep, self.0 .0, len) }
    }

    #[inline(always)]
    fn read(&mut self, keep: &mut [MaybeUninit<u8>]) -> bool {
        // SAFETY: The source can be read, and there is room.
        unsafe { uaccess::read(keep.as_mut_ptr().cast(), self.0 .0, keep.len()) == keep.len() }
    }

    #[inline(always)]
    fn read_string(&mut self, keep: &mut [MaybeUninit<u8>]) -> Result<usize, Missed> {
        let (to, len) = (keep.as_mut_ptr().cast(), keep.len() & !7);
        if len == 0 {
            return Err(Missed::Declined);
        }
        // SAFETY: The source can be read, and there is room for `len` bytes, which are whole words.
        match unsafe { uaccess::read_string(to, self.0 .0, len) } {
            (_, 0) => Err(Missed::Declined),
            (read, zeros) => Ok(read - 7 + zeros.trailing_zeros() as usize / 8),
        }
    }

    #[inline(always)]
    fn deliver(&mut self, bytes: &[u8], dest: Dest<'_>) -> bool {
        let len = bytes.len().min(dest.room());
        // SAFETY: The destination has room for `len` bytes, and `bytes` has as many.
        (dest.start()).is_some_and(|to| unsafe {
            uaccess::deliver(to.as_ptr(), bytes.as_ptr(), len) == bytes.len()
        })
    }
}
