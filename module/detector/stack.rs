// SPDX-License-Identifier: GPL-2.0

//! Stack traces, from the code that really asked for a fetch upwards.

use core::sync::atomic::{AtomicU64, Ordering};

use crate::engine::Origin;
use crate::sys::process::stack::{Frame, Trace};

/// Functions that only read on their caller's behalf, without leading
/// underscores. A trailing `*` stands for any ending.
const ACCESSORS: &[&str] = &[
    "check_zeroed_user",
    "copy_compat_iovec_from_user",
    "copy_from_iter*",
    "copy_from_sockptr*",
    "copy_from_user*",
    "copy_iovec_from_user",
    "copy_page_from_iter*",
    "copy_struct_from_user",
    "copy_user_flushcache",
    "csum_and_copy_from_*",
    "fetch_iovec_pages",
    "firstfetch_*",
    "gather_from_iter",
    "import_iovec",
    "inline_copy_from_user",
    "iovec_from_user",
    "memdup_user*",
    "rust_helper_copy_from_user",
    "strncpy_from_user",
    "strndup_user",
    "strnlen_user",
    "vmemdup_user",
];

/// How many frames to skip, below the handle of a recent stack. Looking up
/// symbols is slow, and most double fetches come from the same few places.
static SKIPS: [AtomicU64; 256] = [const { AtomicU64::new(0) }; 256];

fn is_accessor(frame: Frame) -> bool {
    if frame.is_ours() {
        return true;
    }
    let function = frame.symbol();
    // Compilers name their clones of `f` `f.isra.0` and the like.
    let mut parts = function.name().split(|&byte| byte == b'.');
    let mut name = parts.next().unwrap_or_default();
    while let [b'_', rest @ ..] = name {
        name = rest;
    }
    ACCESSORS.iter().any(|pattern| match pattern.as_bytes() {
        [prefix @ .., b'*'] => name.starts_with(prefix),
        whole => name == whole,
    })
}

/// How many frames of `trace`, which `origin` stands for, are accessors.
fn accessors(origin: Origin, trace: &Trace) -> usize {
    let key = u64::from(origin.0) << 32;
    let slot = SKIPS.get((origin.0.wrapping_mul(0x9e37_79b9) >> 24) as usize);
    let known = slot.map(|slot| slot.load(Ordering::Relaxed) ^ key);
    if let Some(skip) = known.filter(|&skip| skip >> 32 == 0) {
        return skip as usize;
    }
    let skip = trace
        .frames()
        .take_while(|&frame| is_accessor(frame))
        .count();
    if let Some(slot) = slot {
        slot.store(key | skip as u64, Ordering::Relaxed);
    }
    skip
}

/// The innermost frame of the current stack that is no accessor.
pub(crate) fn current_site() -> Frame {
    let trace = Trace::here();
    let site = trace.frames().find(|&frame| !is_accessor(frame));
    site.unwrap_or(Frame::UNKNOWN)
}

/// For when the addresses in a stack may come to be those of other functions.
pub(super) fn forget_accessors() {
    for slot in &SKIPS {
        slot.store(0, Ordering::Relaxed);
    }
}

/// The frames above the accessors. Empty if none were taken, or the depot had no room for them.
pub(super) struct Stack {
    trace: Trace,
    skip: usize,
}

impl Stack {
    pub(super) fn of(origin: Origin) -> Self {
        let trace = Trace::of(origin.0);
        let skip = accessors(origin, &trace);
        Self { trace, skip }
    }

    /// The call site: the code that asked for the fetch.
    pub(super) fn site(&self) -> Frame {
        self.frames().next().unwrap_or(Frame::UNKNOWN)
    }

    pub(super) fn frames(&self) -> impl Iterator<Item = Frame> + '_ {
        self.trace.frames().skip(self.skip)
    }
}
