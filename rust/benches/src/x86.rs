// SPDX-License-Identifier: GPL-2.0

//! The module's own routines for x86-64, built for a process, and control of the caches.

use std::arch::x86_64::{_mm_clflush, _mm_lfence, _mm_mfence};

// A process needs no switch to reach its own memory, and the benchmarks never fault.
macro_rules! stac {
    () => {
        ""
    };
}
macro_rules! clac {
    () => {
        ""
    };
}
macro_rules! on_fault {
    ($from:literal, $to:literal) => {
        ""
    };
}

#[path = "../../../module/arch/x86/nospec.rs"]
pub mod nospec;
#[path = "../../../module/arch/x86/uaccess.rs"]
pub mod uaccess;

const LINE: usize = 64;

/// Takes the `len` bytes at `start` out of every level of the cache.
///
/// # Safety
///
/// They are mapped.
pub unsafe fn evict<T>(start: *const T, len: usize) {
    for at in (0..len).step_by(LINE).chain(len.checked_sub(1)) {
        // SAFETY: The byte is mapped, and a flush does not change it.
        unsafe { _mm_clflush(start.cast::<u8>().wrapping_add(at)) };
    }
}

/// Waits until every load, store and eviction before it is complete.
pub fn settle() {
    // SAFETY: Every x86-64 processor has these.
    unsafe {
        _mm_mfence();
        _mm_lfence();
    }
}
