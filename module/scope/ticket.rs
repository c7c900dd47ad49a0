// SPDX-License-Identifier: GPL-2.0

//! The one word that says how a scope is to be treated.

use core::ops::BitOr;

use kernel::bindings;

use crate::detector::Report;
use crate::sys::sessions::Label;
use crate::sys::task::Task;

/// A scope's settings, and how far it has got.
///
/// The kernel copies the published ticket into a task as a scope opens, which is why a change of
/// settings leaves calls in flight alone. One comparison checks all of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Ticket(pub(super) u32);

impl Ticket {
    pub(super) const NONE: Self = Self(0);

    // The kernel's bits.
    pub(super) const DEPTH: Self = Self(bindings::FIRSTFETCH_DEPTH);
    /// The session at this depth holds this scope's fetches.
    pub(super) const STARTED: Self = Self(bindings::FIRSTFETCH_STARTED);
    /// We want to hear when the scope ends.
    pub(super) const CLEANUP: Self = Self(bindings::FIRSTFETCH_CLEANUP);

    // From the settings.
    pub(super) const DETECT: Self = Self(1 << 8);
    /// Call sites are recorded. A scope that [watches sparingly](Self::is_sparing) may gain this.
    pub(super) const WATCH: Self = Self(1 << 9);
    pub(super) const REPORT_CHANGED: Self = Self(1 << 10);
    pub(super) const REPORT_ALL: Self = Self(1 << 11);
    pub(super) const PROFILE: Self = Self(1 << 12);
    /// The scope's own writes are heard of.
    pub(super) const OUTPUTS: Self = Self(1 << 17);
    /// Not a setting: there were tracers as the scope opened.
    pub(super) const MONITORED: Self = Self(1 << 18);
    /// The bits above these count the changes of settings, and wrap.
    const GENERATION_SHIFT: u32 = 19;
    pub(super) const GENERATIONS: u32 = 1 << (u32::BITS - Self::GENERATION_SHIFT);

    // What has become of the scope.
    /// It runs unprotected.
    pub(super) const EXEMPT: Self = Self(1 << 13);
    /// What it held is wiped as it ends.
    pub(super) const SECRET: Self = Self(1 << 14);

    // For the ticket that a session remembers. No scope has these.
    /// Such a scope does not begin by a quick method.
    pub(super) const SLOW: Self = Self(1 << 15);
    /// It may, if its system call passes the [screen](super::screen).
    pub(super) const SCREENED: Self = Self(1 << 16);
    /// It may, if its task's cgroup is known not to be exempt either.
    pub(super) const GROUPED: Self = Self(Self::SLOW.0 | Self::SCREENED.0);
    /// No scope has this ticket, with or without those.
    pub(super) const NEVER: Self = Self(u32::MAX);

    #[inline(always)]
    pub(super) fn of(task: Task<'_>) -> Self {
        Self(task.ticket())
    }

    /// Adds these flags to the ticket of the scope that `task` is in.
    #[inline(always)]
    pub(super) fn set_in(self, task: Task<'_>) {
        task.set_ticket(task.ticket() | self.0);
    }

    pub(super) fn of_generation(generation: u32) -> Self {
        Self(generation.wrapping_shl(Self::GENERATION_SHIFT))
    }

    pub(super) fn generation(self) -> u32 {
        self.0 >> Self::GENERATION_SHIFT
    }

    /// How many scopes that have fetched enclose this one.
    pub(super) fn depth(self) -> u32 {
        self.0 & Self::DEPTH.0
    }

    /// The kernel has stopped counting, so this depth may be a parent's too.
    pub(super) fn is_too_deep(self) -> bool {
        self.depth() == Self::DEPTH.0
    }

    /// Whether nobody needs to hear of a fetch, as long as nothing has changed.
    pub(super) fn is_quiet(self) -> bool {
        !self.has(Self::WATCH | Self::PROFILE | Self::EXEMPT | Self::MONITORED)
    }

    /// Whether the kernel tells of the scope's own writes.
    pub(super) fn hears_writes(self) -> bool {
        self.has(Self::OUTPUTS | Self::MONITORED)
    }

    /// Whether changes are reported, although call sites are not recorded.
    pub(super) fn is_sparing(self) -> bool {
        self.has(Self::REPORT_CHANGED) && !self.has(Self::WATCH)
    }

    /// Whether this is a started scope of those that `label` is set up for, whatever it has added.
    #[inline(always)]
    pub(super) fn continues(self, label: &Label) -> bool {
        !Self(self.0 ^ label.continues.get()).has(Self(!(Self::CLEANUP | Self::SECRET).0))
    }

    pub(super) fn report(self) -> Report {
        if self.has(Self::REPORT_ALL) {
            Report::All
        } else if self.has(Self::REPORT_CHANGED) {
            Report::Changed
        } else {
            Report::Off
        }
    }

    /// Whether any of `flags` is set.
    #[inline(always)]
    pub(super) fn has(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }

    pub(super) fn without(self, flags: Self) -> Self {
        Self(self.0 & !flags.0)
    }
}

#[cfg(CONFIG_FIRSTFETCH_INSPECT)]
impl Ticket {
    /// Tracers' reads share the scope.
    pub(super) const TRACED: Self = Self(bindings::FIRSTFETCH_TRACED);
    /// A supervisor relies on what the scope holds.
    pub(super) const VOUCHED: Self = Self(bindings::FIRSTFETCH_VOUCHED);
}

#[cfg(not(CONFIG_FIRSTFETCH_INSPECT))]
impl Ticket {
    pub(super) const TRACED: Self = Self::NONE;
    pub(super) const VOUCHED: Self = Self::NONE;
}

impl BitOr for Ticket {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, flags: Self) -> Self {
        Self(self.0 | flags.0)
    }
}
