// SPDX-License-Identifier: GPL-2.0

//! Reading without a lock that writers, or other readers, would feel.

use core::cell::UnsafeCell;
use core::marker::PhantomData;
use core::sync::atomic::{AtomicBool, Ordering};

use super::lock::MutexLocked;
use crate::sys::c;

/// Proof that this task holds the RCU read lock.
pub(crate) struct Reading(PhantomData<*const ()>);

/// Runs `f` under the read lock. `f` must not sleep.
pub(crate) fn read<R>(f: impl FnOnce(&Reading) -> R) -> R {
    // SAFETY: The lock can be taken in any context, and is released below.
    unsafe { c::ff_rcu_read_lock() };
    let result = f(&Reading(PhantomData));
    // SAFETY: We took the lock above.
    unsafe { c::ff_rcu_read_unlock() };
    result
}

/// A value that is replaced whole, without allocating.
///
/// # Invariants
///
/// Whenever `writer` is free, no reader has the one of `values` that `second` does not choose.
pub(crate) struct Swapped<T> {
    values: [UnsafeCell<T>; 2],
    second: AtomicBool,
    writer: MutexLocked<()>,
}

// SAFETY: Readers share one value, and one writer at a time has the other.
unsafe impl<T: Send + Sync> Sync for Swapped<T> {}

impl<T> Swapped<T> {
    pub(crate) const fn new(value: T, spare: T) -> Self {
        Self {
            values: [UnsafeCell::new(value), UnsafeCell::new(spare)],
            second: AtomicBool::new(false),
            writer: MutexLocked::new(()),
        }
    }

    fn value(&self, second: bool) -> *mut T {
        let [one, other] = &self.values;
        (if second { other } else { one }).get()
    }

    pub(crate) fn get<'a>(&'a self, _lock: &'a Reading) -> &'a T {
        // SAFETY: No writer has this one until the read lock has been released.
        unsafe { &*self.value(self.second.load(Ordering::Acquire)) }
    }

    /// Has `fill` overwrite an older value, which then takes the present one's place. That goes to
    /// `retire` once nobody reads it. May sleep.
    pub(crate) fn replace(&'static self, fill: impl FnOnce(&mut T), retire: impl FnOnce(&mut T)) {
        self.writer.with(|()| {
            let spare = !self.second.load(Ordering::Relaxed);
            // SAFETY: By the invariant it has no reader, and we are the only writer.
            fill(unsafe { &mut *self.value(spare) });
            self.second.store(spare, Ordering::Release);
            // SAFETY: We hold a mutex, so we may sleep. This restores the invariant.
            unsafe { kernel::bindings::synchronize_rcu() };
            // SAFETY: Its last reader has gone, and we are the only writer.
            retire(unsafe { &mut *self.value(!spare) });
        });
    }
}
