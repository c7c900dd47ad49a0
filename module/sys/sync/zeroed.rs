// SPDX-License-Identifier: GPL-2.0

//! Large tables of numbers, which take no memory until they are wanted.

use core::marker::PhantomData;
use core::mem::{align_of, size_of};
use core::ptr;
use core::sync::atomic::{AtomicPtr, AtomicU64, Ordering};

use kernel::error::{code::ENOMEM, Result};
#[cfg(linux_6)]
use kernel::init::Zeroable;
use kernel::page::PAGE_SIZE;
#[cfg(not(linux_6))]
use kernel::prelude::Zeroable;

use super::rcu;
use crate::sys::c;

/// A number that any CPU can change, from which such tables are built.
pub(crate) struct Tally(AtomicU64);

// SAFETY: An `AtomicU64` is laid out like a `u64`, for which zero is a value.
unsafe impl Zeroable for Tally {}

impl Tally {
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    pub(crate) fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Ordering::Relaxed);
    }

    pub(crate) fn raise_to(&self, value: u64) {
        self.0.fetch_max(value, Ordering::Relaxed);
    }
}

/// A place for a `T` that starts as zeroes, and can be replaced or freed while others use it.
///
/// # Invariants
///
/// The pointer is null, or a `T` from `ff_rcu_zalloc`. It is followed only under the RCU read
/// lock, and whoever swaps it out passes it to `ff_rcu_free`.
pub(crate) struct OnDemand<T>(AtomicPtr<T>, PhantomData<T>);

impl<T: Zeroable + Sync> OnDemand<T> {
    pub(crate) const fn new() -> Self {
        const { assert!(align_of::<T>() <= PAGE_SIZE) };
        Self(AtomicPtr::new(ptr::null_mut()), PhantomData)
    }

    /// Puts a zeroed `T` in place of what was there. May sleep.
    pub(crate) fn renew(&self) -> Result {
        // SAFETY: Any size may be asked for.
        let zeroed = unsafe { c::ff_rcu_zalloc(size_of::<T>()) };
        if zeroed.is_null() {
            return Err(ENOMEM);
        }
        // INVARIANT: The memory is aligned to a page, and zeroes are a `T`.
        let old = self.0.swap(zeroed.cast(), Ordering::AcqRel);
        // SAFETY: It is null or from `ff_rcu_zalloc`, and no new reader can find it.
        unsafe { c::ff_rcu_free(old.cast()) };
        Ok(())
    }

    /// Frees the `T`, once nobody uses it. May sleep.
    pub(crate) fn free(&self) {
        // SAFETY: It is null or from `ff_rcu_zalloc`, and no new reader can find it.
        unsafe { c::ff_rcu_free(self.0.swap(ptr::null_mut(), Ordering::AcqRel).cast()) };
    }

    /// Runs `f` if there is a `T`. `f` must not sleep.
    pub(crate) fn with(&self, f: impl FnOnce(&T)) {
        // SAFETY: By the invariant, what we find is not freed while we hold the read lock.
        rcu::read(|_| unsafe { self.0.load(Ordering::Acquire).as_ref() }.map(f));
    }
}
