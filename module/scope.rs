// SPDX-License-Identifier: GPL-2.0

//! What a scope is: its ticket, and the system call it belongs to.

use core::ffi::c_int;
use core::ops::{BitOr, BitOrAssign};

use crate::glue;
use crate::syntax::{Abi, Syscall};

/// One word that says how a scope is to be treated, and how far it has got.
///
/// The kernel copies it from the published one as the scope opens, which is why
/// a change of settings leaves calls in flight alone. The fast paths check all
/// of it with one comparison.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Ticket(pub(crate) u32);

impl Ticket {
    // The kernel's bits.
    const DEPTH: u32 = 0x0f;
    /// The context at this depth holds this scope's fetches.
    pub(crate) const STARTED: Self = Self(0x10);
    /// We want to hear when the scope ends.
    pub(crate) const CLEANUP: Self = Self(0x20);
    /// BPF reads share the scope.
    pub(crate) const TRACED: Self = Self(0x40);
    /// A supervisor relies on what is held.
    pub(crate) const VOUCHED: Self = Self(0x80);

    // From the settings.
    pub(crate) const DETECT: Self = Self(0x100);
    /// Call sites are recorded.
    pub(crate) const WATCH: Self = Self(0x200);
    pub(crate) const REPORT_CHANGED: Self = Self(0x400);
    pub(crate) const REPORT_ALL: Self = Self(0x800);
    pub(crate) const PROFILE: Self = Self(0x1000);
    const GENERATION_SHIFT: u32 = 18;

    // What has become of the scope.
    pub(crate) const EXEMPT: Self = Self(0x2000);
    /// An atomic fetch came up short of memory, and nothing has been reserved since.
    pub(crate) const STARVED: Self = Self(0x4000);
    pub(crate) const REFUSED: Self = Self(0x8000);
    /// The cache has only taken notes so far.
    pub(crate) const NOTED: Self = Self(0x1_0000);
    /// The kernel has read the last extent itself, up to `stream.next`.
    pub(crate) const STREAMED: Self = Self(0x2_0000);

    /// No scope has this ticket.
    pub(crate) const NEVER: Self = Self(u32::MAX);

    pub(crate) fn of_generation(generation: u16) -> Self {
        Self(u32::from(generation) << Self::GENERATION_SHIFT)
    }

    pub(crate) fn generation(self) -> u16 {
        (self.0 >> Self::GENERATION_SHIFT) as u16
    }

    /// How many scopes that have fetched enclose this one.
    pub(crate) fn depth(self) -> u32 {
        self.0 & Self::DEPTH
    }

    /// The kernel has stopped counting, so this depth may be a parent's too.
    pub(crate) fn is_too_deep(self) -> bool {
        self.depth() == Self::DEPTH
    }

    /// Whether any of `flags` is set.
    pub(crate) fn has(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }

    pub(crate) fn without(self, flags: Self) -> Self {
        Self(self.0 & !flags.0)
    }
}

impl BitOr for Ticket {
    type Output = Self;

    fn bitor(self, flags: Self) -> Self {
        Self(self.0 | flags.0)
    }
}

impl BitOrAssign for Ticket {
    fn bitor_assign(&mut self, flags: Self) {
        *self = *self | flags;
    }
}

/// The system call that the current task makes with the number `nr`. A request
/// has none.
pub(crate) fn current_syscall(nr: c_int) -> Option<Syscall> {
    const X32_BIT: u32 = 0x4000_0000;

    let nr = u32::try_from(nr).ok()?;
    // SAFETY: No precondition.
    if unsafe { glue::ff_in_ia32_syscall() } {
        Syscall::new(Abi::I386, nr)
    } else if nr & X32_BIT != 0 {
        Syscall::new(Abi::X32, nr & !X32_BIT)
    } else {
        Syscall::new(Abi::X86_64, nr)
    }
}
