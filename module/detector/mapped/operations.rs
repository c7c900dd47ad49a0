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
    /// It has been given a changed value.
    pub(super) provoked: bool,
}

/// Only its owner frees a place, so a task can look for its own without the lock.
static OWNERS: [AtomicUsize; SETS * WAYS] = [const { AtomicUsize::new(FREE) }; SETS * WAYS];

static POOL: SpinLocked<[Operation; SETS * WAYS]> = SpinLocked::new(
    [const {
        Operation {
            log: SharedLog::EMPTY,
            sleeps: 0,
            provoked: false,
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
            operation.provoked = false;
        }
        f(operation);
        Some(())
    });
    called.is_some()
}

/// Ends the current operation, and those of any interrupts that have come and gone within it.
/// Returns whether one of them was provoked.
pub(super) fn end(context: &Context) -> bool {
    let mut provoked = false;
    for (index, place) in places(context) {
        let owner = place.load(Relaxed);
        if owner & !LEVEL == context.task && owner & LEVEL >= context.level as usize {
            provoked |= POOL.with(|pool| pool.get(index).is_some_and(|it| it.provoked));
            place.store(FREE, Relaxed);
        }
    }
    provoked
}

/// Only while nothing is watched.
pub(super) fn forget_all() {
    OWNERS.iter().for_each(|place| place.store(FREE, Relaxed));
}
