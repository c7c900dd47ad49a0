// SPDX-License-Identifier: GPL-2.0

//! Which system calls the quick step may not serve, so that the others pay for one test alone.
//!
//! It goes by the number that was dispatched, whatever the ABI. All requests share one entry.

use core::ffi::c_int;
use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::policy::Policy;
use crate::settings::syscalls::Syscall;

/// Every such call is watched: memory has changed under one, or the policy is not a quiet one.
const ALWAYS: u8 = 0x40;
/// How many more such calls are watched anyway.
const SAMPLES: u8 = 0x3f;

/// A rare call costs nothing to watch, and its first report is then a whole one.
const FIRST_CALLS: u8 = 16;

/// A mark is zero if there is nothing to look at.
static MARKS: [AtomicU8; Syscall::PER_ABI] = [const { AtomicU8::new(0) }; Syscall::PER_ABI];

fn mark(nr: c_int) -> &'static AtomicU8 {
    let [first, ..] = &MARKS;
    MARKS.get(nr as usize % Syscall::PER_ABI).unwrap_or(first)
}

/// Whether a call with number `nr` is surely not to be watched.
#[inline]
pub(crate) fn is_quiet(nr: c_int) -> bool {
    mark(nr).load(Relaxed) == 0
}

/// Starts afresh, for scopes with this policy.
pub(super) fn reset(policy: Policy) {
    let new = match policy {
        _ if !policy.is_quiet() => ALWAYS,
        _ if policy.is_sparing() => FIRST_CALLS,
        _ => 0,
    };
    MARKS.iter().for_each(|mark| mark.store(new, Relaxed));
}

/// Whether a call with number `nr`, which watches sparingly, is to be watched.
pub(super) fn picks(nr: c_int) -> bool {
    let take_sample = |mark: u8| (mark & SAMPLES != 0).then(|| mark.wrapping_sub(1));
    (mark(nr).fetch_update(Relaxed, Relaxed, take_sample)).map_or_else(|mark| mark != 0, |_| true)
}

/// Has every later call with number `nr` watched.
pub(super) fn alarm(nr: c_int) {
    mark(nr).fetch_or(ALWAYS, Relaxed);
}
