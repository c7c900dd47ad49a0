// SPDX-License-Identifier: GPL-2.0

//! The operations under way that have read a shared page.
//!
//! Each belongs to a task, or to the softirq or interrupt handler that runs on top of one. A read
//! may come in any context, so they are taken from a fixed pool and never allocated.

use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::engine::SharedLog;
use crate::sys::hook::mapped::Context;
use crate::sys::sync::lock::SpinLocked;

/// A task can have any of so many places in the pool.
const WAYS: usize = 16;
const SETS: usize = 64;
/// The bits of an owner that hold its level. The rest is its task's address.
const LEVEL: usize = 3;
const FREE: usize = 0;

pub(super) struct Operation {
    pub(super) log: SharedLog,
    /// For a kernel thread, an operation lasts until it sleeps.
    sleeps: usize,
    #[cfg(provoke)]
    pub(super) provoked: Provoked,
}

/// Only its owner frees a place, so a task can look for its own without the lock.
static OWNERS: [AtomicUsize; SETS * WAYS] = [const { AtomicUsize::new(FREE) }; SETS * WAYS];

static POOL: SpinLocked<[Operation; SETS * WAYS]> = SpinLocked::new(
    [const {
        Operation {
            log: SharedLog::EMPTY,
            sleeps: 0,
            #[cfg(provoke)]
            provoked: Provoked(false),
        }
    }; SETS * WAYS],
);

/// The places that the context's task can have.
fn places(context: &Context) -> impl Iterator<Item = (usize, &'static AtomicUsize)> {
    let set = (context.task.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) % SETS;
    let owners = OWNERS.iter().enumerate();
    owners.skip(set.wrapping_mul(WAYS)).take(WAYS)
}

/// Calls `f` with the current operation. Returns false if that is new, and there is no room.
pub(super) fn with_current(context: &Context, f: impl FnOnce(&mut Operation)) -> bool {
    let owner = context.task | context.level as usize;
    let held_by = |wanted| places(context).find(|(_, it)| it.load(Relaxed) == wanted);
    let called = POOL.with(|pool| {
        let (index, place) = held_by(owner).or_else(|| held_by(FREE))?;
        let operation = pool.get_mut(index)?;
        if place.swap(owner, Relaxed) == FREE || operation.sleeps != context.sleeps {
            operation.log.clear();
            operation.sleeps = context.sleeps;
            #[cfg(provoke)]
            core::mem::take(&mut operation.provoked);
        }
        f(operation);
        Some(())
    });
    called.is_some()
}

/// Ends the current operation, and those of any interrupts that have come and gone within it.
pub(super) fn end(context: &Context) {
    for (_index, place) in places(context) {
        let owner = place.load(Relaxed);
        if owner & !LEVEL == context.task && owner & LEVEL >= context.level as usize {
            #[cfg(provoke)]
            POOL.with(|pool| pool.get(_index).map(|it| it.provoked.count_failure()));
            place.store(FREE, Relaxed);
        }
    }
}

/// Only while nothing is watched.
pub(super) fn forget_all() {
    OWNERS.iter().for_each(|place| place.store(FREE, Relaxed));
}

/// Whether an operation has been given a changed value.
#[cfg(provoke)]
#[derive(Default)]
pub(super) struct Provoked(bool);

#[cfg(provoke)]
impl Provoked {
    pub(super) fn note(&mut self) {
        if !core::mem::replace(&mut self.0, true) {
            crate::sys::report::counters::Counter::Provoked.add_one();
        }
    }

    fn count_failure(&self) {
        if self.0 && crate::sys::hook::mapped::call_failed() {
            crate::sys::report::counters::Counter::ProvokedFailed.add_one();
        }
    }
}
