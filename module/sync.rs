// SPDX-License-Identifier: GPL-2.0

//! Locks for statics, which Linux 6.12's own Rust locks cannot be.

use core::cell::UnsafeCell;

use crate::glue;

/// The locks that `glue/task.c` defines.
#[derive(Clone, Copy)]
pub(crate) enum Lock {
    /// A raw spinlock, taken with interrupts off.
    Contexts,
    /// The same.
    Pairs,
    /// A mutex.
    Settings,
}

/// A value that is only reached under a lock.
pub(crate) struct Locked<T> {
    lock: Lock,
    value: UnsafeCell<T>,
}

// SAFETY: `with` lets one thread at a time at the value.
unsafe impl<T: Send> Sync for Locked<T> {}

impl<T> Locked<T> {
    pub(crate) const fn new(lock: Lock, value: T) -> Self {
        let value = UnsafeCell::new(value);
        Self { lock, value }
    }

    /// Runs `f` under the lock. Under a spinlock, `f` must not sleep.
    pub(crate) fn with<R>(&self, f: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: The lock is held for as long as the reference lives, and is
        // released by the task that took it.
        unsafe {
            if let Lock::Settings = self.lock {
                glue::ff_lock_settings();
                let result = f(&mut *self.value.get());
                glue::ff_unlock_settings();
                result
            } else {
                let flags = glue::ff_spin_lock(self.lock as _);
                let result = f(&mut *self.value.get());
                glue::ff_spin_unlock(self.lock as _, flags);
                result
            }
        }
    }
}
