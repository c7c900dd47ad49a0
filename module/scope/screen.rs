// SPDX-License-Identifier: GPL-2.0

//! The few system calls whose scopes need a closer look as they start, so that the others pay
//! for one test alone.
//!
//! It goes by the number that was dispatched, whatever the ABI. All requests share one entry.

use core::ffi::c_int;
use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

use crate::settings::syscalls::Syscall;
use crate::sys::sessions::Marks;

/// A call with this number is exempt, in some ABI.
const EXEMPT: u8 = 0x80;
/// Memory has changed under such a call.
const ALARMED: u8 = 0x40;
/// How many more such calls are watched without an alarm.
const SAMPLES: u8 = 0x3f;

/// A rare call costs nothing to watch, and its first report is then a whole one.
const FIRST_CALLS: u8 = 16;

/// A mark is zero if there is nothing to look at.
pub(super) struct Screen(Marks);

#[inline(always)]
fn mark(marks: &Marks, nr: c_int) -> &AtomicU8 {
    let [first, ..] = marks;
    marks.get(nr as usize % Syscall::PER_ABI).unwrap_or(first)
}

/// Whether a call with number `nr` is surely neither exempt nor to be watched.
#[inline(always)]
pub(super) fn passes(marks: &Marks, nr: c_int) -> bool {
    mark(marks, nr).load(Relaxed) == 0
}

impl Screen {
    pub(super) const fn new() -> Self {
        Self([const { AtomicU8::new(0) }; Syscall::PER_ABI])
    }

    pub(super) fn marks(&self) -> &Marks {
        &self.0
    }

    /// Starts afresh, with or without the `samples` that sparing watch takes.
    pub(super) fn reset(&self, samples: bool, is_exempt: impl Fn(usize) -> bool) {
        let samples = if samples { FIRST_CALLS } else { 0 };
        for (nr, mark) in self.0.iter().enumerate() {
            mark.store(samples | if is_exempt(nr) { EXEMPT } else { 0 }, Relaxed);
        }
    }

    /// Whether the call that is starting with number `nr` is to be watched.
    pub(super) fn picks(&self, nr: c_int) -> bool {
        let take_sample = |mark: u8| (mark & SAMPLES != 0).then(|| mark.wrapping_sub(1));
        match mark(&self.0, nr).fetch_update(Relaxed, Relaxed, take_sample) {
            Ok(_) => true,
            Err(mark) => mark & ALARMED != 0,
        }
    }

    /// Has every later call with number `nr` watched.
    pub(super) fn alarm(&self, nr: c_int) {
        mark(&self.0, nr).fetch_or(ALARMED, Relaxed);
    }
}
