// SPDX-License-Identifier: GPL-2.0

//! Private space on the stack, and wiping.

#![forbid(unsafe_code)]

use core::hint::black_box;
use core::mem::MaybeUninit;

/// The most bytes that are read in one go when it is not known how many will be kept.
pub(super) const READ_AHEAD: usize = 256;
/// The same, when none will be.
const SCRATCH_SIZE: usize = 512;

/// Zeroes memory that may hold a secret, although nothing will read it again.
pub(super) fn wipe(bytes: &mut [MaybeUninit<u8>]) {
    bytes.fill(MaybeUninit::new(0));
    black_box(bytes.as_mut_ptr());
}

/// Room for user bytes that are only compared or passed on. It leaves none on the stack.
pub(super) struct Scratch<'a> {
    bytes: &'a mut [MaybeUninit<u8>; SCRATCH_SIZE],
    used: usize,
}

impl Scratch<'_> {
    #[inline]
    pub(super) fn with<R>(work: impl FnOnce(&mut Scratch<'_>) -> R) -> R {
        // Beside `used` in one struct, the compiler would zero all of this to begin with.
        let bytes = &mut [MaybeUninit::uninit(); SCRATCH_SIZE];
        let mut scratch = Scratch { bytes, used: 0 };
        let result = work(&mut scratch);
        wipe(scratch.room(scratch.used));
        result
    }

    /// Room for `len` bytes, or for as many as fit.
    pub(super) fn room(&mut self, len: usize) -> &mut [MaybeUninit<u8>] {
        let len = len.min(SCRATCH_SIZE);
        self.used = self.used.max(len);
        self.bytes.get_mut(..len).unwrap_or_default()
    }
}
