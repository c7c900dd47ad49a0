// SPDX-License-Identifier: GPL-2.0

//! Bounds checks that hold under speculation.
//!
//! Where a fetch lies within what is held follows from an address and a length that the user chose.
//! A processor that mispredicts an ordinary check would load from any offset that they like.

#![forbid(unsafe_code)]

use core::ops::Range as Span;

use super::host::Memory;

/// The offsets of `len` bytes at `offset` in a buffer of `size` bytes, if it has them all. On a
/// mispredicted path, the span is empty and at the start of the buffer.
#[inline]
pub(super) fn within<M: Memory>(size: usize, offset: usize, len: usize) -> Option<Span<usize>> {
    offset.checked_add(len).filter(|&end| end <= size)?;
    Some(mask::<M>(size, offset, len))
}

/// The same, for a caller that has made the check itself.
#[inline(always)]
pub(super) fn mask<M: Memory>(size: usize, offset: usize, len: usize) -> Span<usize> {
    let mask =
        M::mask_below(offset, size) & M::mask_below(len.wrapping_sub(1), size.wrapping_sub(offset));
    offset & mask..offset.wrapping_add(len) & mask
}

/// The `len` bytes at `offset` in `held`.
pub(super) fn part<M: Memory>(held: &[u8], offset: usize, len: usize) -> Option<&[u8]> {
    held.get(within::<M>(held.len(), offset, len)?)
}
