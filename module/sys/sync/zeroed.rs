// SPDX-License-Identifier: GPL-2.0

//! Large tables of numbers, which take no memory until they are wanted.

use core::sync::atomic::{AtomicU64, Ordering};

use kernel::alloc::flags::{__GFP_ZERO, GFP_KERNEL};
use kernel::alloc::VBox;
use kernel::error::Result;
#[cfg(linux_6)]
use kernel::init::Zeroable;
#[cfg(not(linux_6))]
use kernel::prelude::Zeroable;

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

/// Allocates a `T` of zeroes, which never has to fit on the stack. May sleep.
pub(crate) fn boxed<T: Zeroable>() -> Result<VBox<T>> {
    let zeroes = VBox::new_uninit(GFP_KERNEL | __GFP_ZERO)?;
    // SAFETY: The memory is zeroed, and zeroes are a `T`.
    Ok(unsafe { zeroes.assume_init() })
}
