// SPDX-License-Identifier: GPL-2.0

//! `array_index_mask_nospec()`, inline.

use core::arch::asm;

/// All ones if `index` is below `size`, and otherwise zero, even under speculation.
#[inline(always)]
pub(crate) fn mask_below(index: usize, size: usize) -> usize {
    let mask;
    // SAFETY: It only computes in registers.
    unsafe {
        asm!(
            "cmp {index}, {size}",
            "sbb {mask}, {mask}",
            index = in(reg) index,
            size = in(reg) size,
            mask = lateout(reg) mask,
            options(nomem, nostack),
        );
    }
    mask
}
