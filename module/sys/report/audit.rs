// SPDX-License-Identifier: GPL-2.0

//! The kernel's audit trail.

use core::fmt::Arguments;
use core::ptr;

use crate::sys::c;

/// Records `fields`, which are `name=value` words, and who the current task is. May sleep.
pub(crate) fn record(fields: Arguments<'_>) {
    // SAFETY: It formats the pointer with `%pA`, which takes `Arguments`, before it returns.
    unsafe { c::ff_audit(ptr::from_ref(&fields).cast()) };
}
