// SPDX-License-Identifier: GPL-2.0

//! The module as the kernel's loader sees it.

use kernel::error::{code::ENODEV, Result};

use crate::sys::c;

/// The version that `modinfo` shows.
pub(crate) const VERSION: &str = env!("FF_VERSION");

/// Keeps the module loaded until reboot. Fails if it is already on its way out.
pub(crate) fn hold_forever() -> Result {
    // SAFETY: The module is there, since its code runs. The reference is never given back.
    let held = unsafe { c::ff_hold_module() };
    held.then_some(()).ok_or(ENODEV)
}
