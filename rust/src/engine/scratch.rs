// SPDX-License-Identifier: GPL-2.0

//! Private space on the stack, and wiping.

use core::hint::black_box;
use core::mem::MaybeUninit;

/// The most bytes that are read in one go when they are not going to be kept, or when it is not
/// known how many will be.
pub(super) const SCRATCH_SIZE: usize = 256;

/// Zeroes memory that may hold a secret, although nothing will read it again.
pub(super) fn wipe(bytes: &mut [MaybeUninit<u8>]) {
    bytes.fill(MaybeUninit::new(0));
    black_box(bytes.as_mut_ptr());
}

/// Room for user bytes that are only compared or passed on. It leaves none on the stack.
pub(super) struct Scratch {
    bytes: [MaybeUninit<u8>; SCRATCH_SIZE],
    used: usize,
}

impl Scratch {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self {
            bytes: [MaybeUninit::uninit(); SCRATCH_SIZE],
            used: 0,
        }
    }

    /// Room for `len` bytes, or for as many as fit.
    #[inline(always)]
    pub(super) fn room(&mut self, len: usize) -> &mut [MaybeUninit<u8>] {
        let len = len.min(SCRATCH_SIZE);
        self.used = self.used.max(len);
        self.bytes.get_mut(..len).unwrap_or_default()
    }
}

impl Drop for Scratch {
    #[inline(always)]
    fn drop(&mut self) {
        wipe(self.room(self.used));
    }
}
