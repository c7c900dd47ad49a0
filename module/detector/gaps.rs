// SPDX-License-Identifier: GPL-2.0

//! What the detector has not been able to see, which a gate must know before it passes.

use core::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::sys::clock;
use crate::sys::fs::debugfs::Lines;

/// Tells one life of the tables from the next.
static SINCE: AtomicU64 = AtomicU64::new(0);
static WATCHES_ALL: AtomicBool = AtomicBool::new(false);
static PAUSES: AtomicU64 = AtomicU64::new(0);
static EXEMPT: AtomicU64 = AtomicU64::new(0);
static MISSED: AtomicU64 = AtomicU64::new(0);

/// Notes whether the settings have every call watched from here on.
pub(crate) fn watching_all(now: bool) {
    if WATCHES_ALL.swap(now, Relaxed) && !now {
        PAUSES.fetch_add(1, Relaxed);
    }
}

/// Counts a call that would have been watched, had it not been exempt.
pub(crate) fn exempt_call() {
    EXEMPT.fetch_add(1, Relaxed);
}

/// Counts a fetch of a watched call that could not be remembered, or not be traced to its site.
pub(crate) fn missed_fetch() {
    MISSED.fetch_add(1, Relaxed);
}

pub(super) fn clear() {
    SINCE.store(clock::now(), Relaxed);
    for count in [&PAUSES, &EXEMPT, &MISSED] {
        count.store(0, Relaxed);
    }
}

/// The `gaps` file.
pub(crate) fn show(out: &Lines) {
    for (name, number) in [
        ("since", &SINCE),
        ("pauses", &PAUSES),
        ("exempt", &EXEMPT),
        ("missed", &MISSED),
    ] {
        out.line(format_args!("{name}\t{}", number.load(Relaxed)));
    }
}
