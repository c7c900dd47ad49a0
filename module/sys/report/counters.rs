// SPDX-License-Identifier: GPL-2.0

//! The counters in `stats/`. Each CPU has its own, and a reader adds them up.

use crate::arch::percpu;
use crate::sys::c;

#[derive(Clone, Copy)]
pub(crate) enum Counter {
    Fetches,
    DoubleFetches,
    Changed,
    ReadBacks,
    Refused,
    WouldRefuse,
    MonitorFailures,
    Extents,
    Digests,
    Pins,
    TreeConversions,
    /// Stays last, for the assertion below.
    BytesHeld,
}

const _: () = assert!((Counter::BytesHeld as u32) < c::FF_MAX_COUNTERS);

impl Counter {
    #[inline(always)]
    pub(crate) fn add(self, amount: usize) {
        // SAFETY: The array is per-CPU, and by the assertion it has a word for each counter.
        unsafe {
            match (self as usize, amount) {
                (0, 1) => percpu::add!(c::ff_counters[0], 1),
                (index, _) => percpu::add!(c::ff_counters[index], amount),
            }
        }
    }

    pub(crate) fn subtract(self, amount: usize) {
        self.add(amount.wrapping_neg());
    }

    pub(crate) fn sum(self) -> u64 {
        // SAFETY: By the assertion, the array has a word for this counter.
        let ours = unsafe { c::ff_counter_sum(self as u32) };
        match self {
            // SAFETY: It only reads a counter.
            Self::MonitorFailures => ours.wrapping_add(unsafe { c::ff_missed_reads() }),
            _ => ours,
        }
    }
}
