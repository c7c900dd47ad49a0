// SPDX-License-Identifier: GPL-2.0

//! Locks for statics, which Linux 6.12's own Rust locks cannot be.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;

use crate::sys::c;

/// A value that is only reached under a raw spinlock, with interrupts off.
pub(crate) type SpinLocked<T> = Locked<c::ff_spinlock, T>;

/// A value that is only reached under a mutex.
pub(crate) type MutexLocked<T> = Locked<c::ff_mutex, T>;

/// A value, and one of the locks of `lock.h`.
///
/// # Invariants
///
/// `lock` starts as zeroes, and only `lock.c` initialises it. `value` is used only under it.
pub(crate) struct Locked<L, T> {
    lock: UnsafeCell<MaybeUninit<L>>,
    value: UnsafeCell<T>,
}

// SAFETY: The lock is made for sharing, and lets one thread at a time at the value.
unsafe impl<L, T: Send> Sync for Locked<L, T> {}

impl<L, T> Locked<L, T> {
    pub(crate) const fn new(value: T) -> Self {
        // INVARIANT: The lock is zeroed here.
        Self {
            lock: UnsafeCell::new(MaybeUninit::zeroed()),
            value: UnsafeCell::new(value),
        }
    }
}

impl<T> SpinLocked<T> {
    /// Runs `f` under the lock. `f` must not sleep.
    pub(crate) fn with<R>(&'static self, f: impl FnOnce(&mut T) -> R) -> R {
        let lock = self.lock.get().cast();
        // SAFETY: The lock is zeroed or initialised, and being static it never moves.
        let flags = unsafe { c::ff_spin_lock(lock) };
        // SAFETY: We hold the lock, and the reference cannot outlive `f`.
        let result = f(unsafe { &mut *self.value.get() });
        // SAFETY: We took the lock above, which gave us `flags`.
        unsafe { c::ff_spin_unlock(lock, flags) };
        result
    }
}

impl<T> MutexLocked<T> {
    /// Runs `f` under the lock. May sleep.
    pub(crate) fn with<R>(&'static self, f: impl FnOnce(&mut T) -> R) -> R {
        let lock = self.lock.get().cast();
        // SAFETY: The lock is zeroed or initialised, and being static it never moves.
        unsafe { c::ff_mutex_lock(lock) };
        // SAFETY: We hold the lock, and the reference cannot outlive `f`.
        let result = f(unsafe { &mut *self.value.get() });
        // SAFETY: This task took the lock above.
        unsafe { kernel::bindings::mutex_unlock(core::ptr::addr_of_mut!((*lock).lock)) };
        result
    }
}
