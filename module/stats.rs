// SPDX-License-Identifier: GPL-2.0

//! The counters in `stats/`. Each CPU has its own, and sysfs adds them up.

use core::arch::asm;

use crate::glue;

/// In the order of `counters` in `glue/files.c`.
#[derive(Clone, Copy)]
pub(crate) enum Counter {
    Fetches,
    DoubleFetches,
    Changed,
    Refused,
    Extents,
    Pins,
    TreeConversions,
    BytesHeld,
}

pub(crate) type Counters = [u64; Counter::BytesHeld as usize + 1];

impl Counter {
    #[inline(always)]
    pub(crate) fn add(self, amount: usize) {
        // SAFETY: This is `this_cpu_add()` on an element of the array. A single
        // instruction can be neither preempted nor interrupted halfway.
        unsafe {
            asm!(
                "addq {amount}, %gs:{counters}(, {index}, 8)",
                counters = sym glue::ff_counters,
                index = in(reg) self as usize,
                amount = in(reg) amount,
                options(att_syntax, nostack, nomem),
            );
        }
    }

    pub(crate) fn subtract(self, amount: usize) {
        self.add(amount.wrapping_neg());
    }
}

/// `Counter::Fetches.add(1)`, in one instruction.
#[inline(always)]
pub(crate) fn count_fetch() {
    const _: () = assert!(Counter::Fetches as usize == 0);
    // SAFETY: As in `add`, for the first element.
    unsafe {
        asm!(
            "incq %gs:{counters}",
            counters = sym glue::ff_counters,
            options(att_syntax, nostack, nomem),
        );
    }
}
