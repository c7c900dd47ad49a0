// SPDX-License-Identifier: GPL-2.0

//! The counters in `stats/`. Each CPU has its own, and a reader adds them up.

use crate::arch::percpu;
use crate::sys::c;

/// Defines the counters. Each has code of its own, so that its place is part of the instruction.
macro_rules! counters {
    ($($name:ident),*) => {
        #[derive(Clone, Copy)]
        pub(crate) enum Counter {
            $($name),*
        }

        const _: () = assert!([$(Counter::$name),*].len() <= c::FF_MAX_COUNTERS as usize);

        impl Counter {
            #[inline(always)]
            pub(crate) fn add(self, amount: usize) {
                match self {
                    // SAFETY: The array is per-CPU, and by the assertion it has this word.
                    $(Self::$name => unsafe { percpu::add!(c::ff_counters[Self::$name as usize], amount) },)*
                }
            }

            #[inline(always)]
            pub(crate) fn add_one(self) {
                match self {
                    // SAFETY: As above.
                    $(Self::$name => unsafe { percpu::add!(c::ff_counters[Self::$name as usize], 1) },)*
                }
            }
        }
    };
}

counters! {
    Fetches, DoubleFetches, Changed, ReadBacks, Refused, WouldRefuse, MonitorFailures, Extents,
    Digests, Pins, TreeConversions, BytesHeld, Provoked, ProvokedFailed
}

impl Counter {
    #[inline(always)]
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
