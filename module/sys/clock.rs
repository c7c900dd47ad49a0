// SPDX-License-Identifier: GPL-2.0

//! The time.

/// Nanoseconds since boot.
pub(crate) fn now() -> u64 {
    // SAFETY: It only reads the time, in any context.
    unsafe { kernel::bindings::ktime_get_mono_fast_ns() }
}
