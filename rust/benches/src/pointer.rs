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
        unsafe { uaccess::read(to, keep, self.0 .0, len) }
    }

    #[inline(always)]
    fn confirm(&mut self, held: &[u8], dest: Dest<'_>) -> bool {
        let Some(to) = dest.start().filter(|_| dest.room() >= held.len()) else {
            return false;
        };
        // SAFETY: The source can be read, and the destination has room for what is held.
        unsafe { uaccess::confirm(to.as_ptr(), held.as_ptr(), self.0 .0, held.len()) }
    }

    #[inline(always)]
    fn read_string(&mut self, keep: &mut [MaybeUninit<u8>], most: usize) -> Result<usize, Missed> {
        let (to, len) = (keep.as_mut_ptr().cast(), keep.len().min(most + 7) & !7);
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
