// SPDX-License-Identifier: GPL-2.0

//! The settings in effect.
//!
//! A scope reads them once, when a fetch first needs more than the quick step. It does so in any
//! context and without a lock. During a change it may see old and new values, each of them valid.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU64, AtomicU8, AtomicUsize};

use kernel::error::Result;

use super::policy::Policy;
use super::screen;
use super::settings::{Mode, Settings, SYSCALL_WORDS};
use crate::detector::{self, Report};
use crate::engine::{RegionKind, Rules, LARGE_BUFFER_SIZE, MIN_HEAD_SIZE};
use crate::settings::syscalls::Syscall;
use crate::sys::hook::provider;
use crate::sys::hook::task::Flags;
use crate::sys::mem::{memory, slabs};

static POLICY: AtomicU8 = AtomicU8::new(Policy::OFF.0);
/// What a scope's first fetch adds to its flags.
static USED_FLAGS: AtomicU8 = AtomicU8::new(Flags::USED.0);
static TREE_THRESHOLD: AtomicUsize = AtomicUsize::new(0);
static MAX_BYTES: AtomicUsize = AtomicUsize::new(0);
static PIN_LIMIT: AtomicUsize = AtomicUsize::new(0);
static BUFFER_SIZE: AtomicUsize = AtomicUsize::new(0);
static BULK_SIZE: AtomicU64 = AtomicU64::new(u64::MAX);
static EXEMPTS_CALLS: AtomicBool = AtomicBool::new(false);
static EXEMPTS_CGROUPS: AtomicBool = AtomicBool::new(false);
static EXEMPT: [AtomicU64; SYSCALL_WORDS] = [const { AtomicU64::new(0) }; SYSCALL_WORDS];

/// Whoever sees a policy sees the limits that were published with it, or later ones.
pub(super) fn policy() -> Policy {
    Policy(POLICY.load(Acquire))
}

#[inline]
pub(crate) fn is_off() -> bool {
    policy().has(Policy::OFF)
}

/// The rules for a scope with `policy`, which is `monitored` if it opened with tracers about.
pub(super) fn rules(policy: Policy, monitored: bool) -> Rules {
    Rules {
        enforce: policy.enforces(),
        quick: policy.is_quiet() && !monitored,
        tree_threshold: TREE_THRESHOLD.load(Relaxed),
        buffer_size: buffer_size(),
        max_bytes: MAX_BYTES.load(Relaxed),
        pin_limit: pin_limit(),
        bulk_size: bulk_size(),
        monitored: monitored && policy.enforces(),
        hears_writes: policy.has(Policy::HEARS_WRITES),
    }
}

/// The flags of a scope that has fetched.
#[inline]
pub(crate) fn used_flags() -> Flags {
    Flags(USED_FLAGS.load(Relaxed))
}

#[inline]
pub(crate) fn bulk_size() -> u64 {
    BULK_SIZE.load(Relaxed)
}

#[inline]
pub(crate) fn pin_limit() -> usize {
    PIN_LIMIT.load(Relaxed)
}

pub(super) fn buffer_size() -> usize {
    BUFFER_SIZE.load(Acquire)
}

pub(super) fn exempts_calls() -> bool {
    EXEMPTS_CALLS.load(Relaxed)
}

pub(super) fn exempts_cgroups() -> bool {
    EXEMPTS_CGROUPS.load(Relaxed)
}

pub(super) fn exempts(syscall: Syscall) -> bool {
    let (word, bit) = (syscall.index() / 64, syscall.index() % 64);
    (EXEMPT.get(word)).is_some_and(|word| word.load(Relaxed).wrapping_shr(bit as u32) & 1 != 0)
}

fn policy_of(settings: &Settings) -> Policy {
    let flags = [
        (settings.mode == Mode::Off, Policy::OFF),
        (settings.mode == Mode::Detect, Policy::DETECT),
        (
            settings.watches() && !settings.watches_sparingly(),
            Policy::WATCH,
        ),
        (settings.report == Report::Changed, Policy::REPORT_CHANGED),
        (settings.report == Report::All, Policy::REPORT_ALL),
        (settings.profile, Policy::PROFILE),
        (settings.tracks_outputs(), Policy::HEARS_WRITES),
        (settings.tracers, Policy::TRACERS),
    ];
    (flags.into_iter().filter(|&(is_set, _)| is_set))
        .fold(Policy::NONE, |all, (_, flag)| all | flag)
}

/// Gets all that scopes with these settings will need. Like the next two, it may sleep, and is
/// called under the lock of the settings.
pub(crate) fn prepare(settings: &Settings) -> Result {
    for size in [MIN_HEAD_SIZE, settings.buffer_size] {
        slabs::create(RegionKind::Metadata, size)?;
        slabs::create(RegionKind::Data, size)?;
    }
    let mut size = MIN_HEAD_SIZE;
    while size <= LARGE_BUFFER_SIZE {
        slabs::create(RegionKind::Data, size)?;
        size = size.saturating_mul(2);
    }
    if settings.watches() {
        detector::prepare()?;
    }
    Ok(())
}

/// Puts [prepared](prepare) settings into effect.
pub(crate) fn publish(settings: &Settings) {
    let bulk_size = match settings.zero_copy {
        true => settings.pin_threshold as u64,
        false => u64::MAX,
    };
    TREE_THRESHOLD.store(settings.tree_threshold, Relaxed);
    MAX_BYTES.store(settings.max_bytes, Relaxed);
    PIN_LIMIT.store(settings.pin_limit, Relaxed);
    // Whoever sees this size finds its slab caches.
    BUFFER_SIZE.store(settings.buffer_size, Release);
    BULK_SIZE.store(bulk_size, Relaxed);
    EXEMPTS_CGROUPS.store(settings.exempts_cgroups, Relaxed);
    EXEMPTS_CALLS.store(settings.exempt != [0; SYSCALL_WORDS], Relaxed);
    for (word, &bits) in EXEMPT.iter().zip(&settings.exempt) {
        word.store(bits, Relaxed);
    }
    if memory::wipes_on_free() {
        USED_FLAGS.store((Flags::USED | Flags::SECRET | Flags::CLEANUP).0, Relaxed);
    }
    switch_to(policy_of(settings));
}

/// Protects no more scopes.
pub(crate) fn withdraw() {
    switch_to(Policy::OFF);
}

fn switch_to(policy: Policy) {
    let wants = |flag| policy.has(flag) && !policy.has(Policy::OFF);
    detector::gaps::watching_all(policy.watches_all());
    #[cfg(mapped)]
    detector::mapped::watch(policy.watches_all(), policy.has(Policy::REPORT_ALL));
    provider::set_enforcing(policy.enforces());
    provider::request(wants(Policy::TRACERS), wants(Policy::HEARS_WRITES), || {
        POLICY.store(policy.0, Release);
        screen::reset(policy);
    });
}
