// SPDX-License-Identifier: GPL-2.0

//! How much spare memory the calls of one user in one cgroup hold between them.
//!
//! Without this, many threads that each keep to a small share would together take it all.

use crate::sys::c;

/// A call takes credit in steps of this size, so that it seldom takes the lock. No buffer is larger.
const STEP: u32 = 64 << 10;

/// What one call has been granted from an account.
#[derive(Default)]
pub(crate) struct Credit {
    /// It stays the same while there is credit, even if the task moves or changes its user.
    account: usize,
    /// No call borrows more than a quarter of the largest `max_bytes` in this way, so these fit.
    granted: u32,
    unspent: u32,
}

impl Credit {
    /// Spends `size` bytes, unless that would take the account over its `allowance`.
    pub(crate) fn spend(&mut self, size: usize, allowance: impl FnOnce() -> usize) -> bool {
        let size = size as u32;
        if self.unspent < size {
            if self.granted == 0 {
                // SAFETY: It only reads the current task's state.
                self.account = unsafe { c::ff_current_account() };
            }
            // SAFETY: It never waits, and declines where it cannot take its lock.
            if !unsafe { c::ff_account_add(self.account, STEP as isize, allowance()) } {
                return false;
            }
            self.granted = self.granted.saturating_add(STEP);
            self.unspent = self.unspent.saturating_add(STEP);
        }
        self.unspent = self.unspent.saturating_sub(size);
        true
    }

    /// Gives all of it back.
    pub(super) fn repay(&mut self) {
        if self.granted != 0 {
            // SAFETY: The account has this much of ours.
            unsafe {
                c::ff_account_add(
                    self.account,
                    (self.granted as isize).wrapping_neg(),
                    usize::MAX,
                )
            };
            *self = Self::default();
        }
    }
}
