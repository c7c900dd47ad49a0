// SPDX-License-Identifier: GPL-2.0

//! What fault injection needs of the kernel.

use kernel::bindings::{self, lockdep_ok_LOCKDEP_STILL_OK, pid_t};

use crate::sys::c;

/// Marks the kernel as one that a user has meddled with, until it reboots.
pub(crate) fn taint() {
    // SAFETY: It sets a flag, in any context.
    unsafe { bindings::add_taint(bindings::TAINT_USER, lockdep_ok_LOCKDEP_STILL_OK) };
}

/// A process, by its number in the initial pid namespace.
#[derive(Clone, Copy)]
pub(crate) struct Process(pub(crate) pid_t);

impl Process {
    /// The one that the current task knows as `pid`.
    pub(crate) fn find(pid: pid_t) -> Option<Self> {
        // SAFETY: Any number may be looked up.
        Some(Self(unsafe { c::ff_provoke_find_process(pid) })).filter(|found| found.0 != 0)
    }

    /// Whether the current task is in it, or in one of its descendants. Never sleeps.
    pub(crate) fn includes_current(self) -> bool {
        // SAFETY: It follows the current task's parents under RCU, and only compares the number.
        unsafe { c::ff_provoke_descends_from(self.0) }
    }
}

/// Whether the system call that is ending returns an error.
pub(crate) fn call_failed() -> bool {
    // SAFETY: It only reads the registers that the current task entered the kernel with.
    unsafe { c::ff_provoke_call_failed() }
}
